from spanzoo.cli import main

main()
