"""`python -m hornbeam` is the `hornbeam` command."""

from hornbeam._cli.main import main

if __name__ == "__main__":
    main(prog_name="hornbeam")
