from ftea_ros.cli import main

main()
