from radonflow.cli import main

main(prog_name="radonflow")
