import signal
import time

from rig import until


def test_stop_signals_other_than_a_second_ctrl_c_let_the_robot_sit_down(site):
    with site() as graph:
        graph.probe.start()
        launcher = graph.run.process
        launcher.send_signal(signal.SIGHUP)
        until(lambda: 'Sitting Spot down' in graph.run.text)
        for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT, signal.SIGTERM):
            launcher.send_signal(number)
            time.sleep(0.1)
        assert graph.run.wait() == 0
        assert 'were killed' not in graph.run.text
        assert not graph.lab.spot.powered
        assert graph.lab.spot.leases.owner == ''
