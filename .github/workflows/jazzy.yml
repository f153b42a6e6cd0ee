name: Jazzy
on: [push, pull_request]
jobs:
  unpinned:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: make test-unpinned
  test:
    runs-on: ubuntu-24.04
    container: ros:jazzy
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    env:
      ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
    steps:
      - uses: actions/checkout@v4
      - name: Lint, type-check and test
        run: source /opt/ros/jazzy/setup.bash && make test
      - name: Build with colcon, and launch an episode
        run: |
          source /opt/ros/jazzy/setup.bash
          source .venv/bin/activate
          python -m colcon build --paths .
          source install/setup.bash
          python "$(command -v ros2)" launch modesuite_ros spot_place.launch.py | tee launch.txt
          grep SUCCESS launch.txt
