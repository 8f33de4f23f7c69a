set positional-arguments

# Map this machine, run the quickstart experiment and print its verdicts
demo:
    ./run kg demo

# Open the workbench
tui:
    ./run kgtui

# Run the tests
test *args:
    ./run pytest "$@"

# Check style, types and the direction of imports
lint:
    ./run ruff check .
    ./run ruff format --check .
    ./run mypy
    ./run lint-imports

# Time the engine beside the plain reference loop
bench *args:
    ./run python -m benchmarks.engine "$@"

# Write the command and spec references again
docs:
    ./run python -m docs.generate

# Run another of the files in benchmarks/, such as peers, commands, faults, graphs, memory, scaling or tui
bench-only name *args:
    shift; ./run python -m benchmarks.{{name}} "$@"

# Draw the README's screenshot again, from a real sweep
screenshot *args:
    ./run python -m benchmarks.screenshot "$@"
