from byeglasses.cli import main

main()
