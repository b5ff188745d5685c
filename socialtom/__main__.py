from socialtom.cli import main

main()
