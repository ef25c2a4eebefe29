from orbweb.cli import main

main()
