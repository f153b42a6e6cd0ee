from modesuite_ros.cli.main import main

main()
