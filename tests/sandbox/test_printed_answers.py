import pytest

from workings.core.values import Table
from workings.testing.conformance.base import run

SUMS = "net, fee = 80, 5\ntax = net // 10\ntotal = net + tax\n"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        # Figures that stand side by side are the answer together.
        ("print('Tax:', tax)\nprint('Fee:', fee)", "Tax: 8\nFee: 5"),
        ("print(net)\nprint(total)", "80\n88"),
        ("print(f'Tax: {tax}\\nFee: {fee}')", "Tax: 8\nFee: 5"),
        ("for n in (1, 2):\n    print(f'Year {n}: {net * n}')", "Year 1: 80\nYear 2: 160"),
        ("for name in ('Ann', 'Bo'):\n    print(name)", "Ann\nBo"),
        ("def show(n):\n    print('Got', n)\nshow(tax)\nshow(fee)", "Got 8\nGot 5"),
        ("print('Net', net)\nprint('\\n'.join(f'n{net + i}' for i in (1, 2)))", "n81\nn82"),
        ("print('Total:', total)\nprint('Done')", "Total: 88\nDone"),
        # Working that leads to the last figure is not.
        ("print(f'Net: {net:.2f}')\nprint('Tax:', round(tax))\nprint('Due:', total)", "Due: 88"),
        ("print('Fee:', fee)\nprint('=' * 9)\nprint(f'The answer is {total}')", "The answer is 88"),
        ("print('Fee:', fee)\nprint(total)", 88),
        ("print('Working it out')\nprint('Due:', total)\nprint('-' * 9)", "Due: 88"),
        ("print('Tax', tax)\nif total > 9:\n    print('Yes')\nelse:\n    print('No')", "Yes"),
        ("for n in (1, 2):\n    net += n\n    print('Now', net)\nprint('End:', net)", "End: 83"),
    ],
)
def test_what_was_printed(native, code, expected):
    assert run(native, SUMS + code).value == expected


def test_a_printed_series_is_whole_however_long(native):
    code = """import pandas
frame = pandas.DataFrame({"n": range(500)})
print(frame.head())
print("Doubled:\\n", frame["n"] * 2)"""
    assert run(native, code).value == Table(("n",), tuple((n * 2,) for n in range(500)))


@pytest.mark.parametrize("stream", ["buffer", "detach()"])
def test_a_program_may_wrap_its_output_anew(session, stream):
    wraps = f"import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.{stream}, encoding='utf-8')"
    outcomes = [run(session, code) for code in (f"{wraps}\nprint(6 * 7)", "print(43)")]
    assert [(one.value, one.stdout) for one in outcomes] == [(42, "42\n"), (43, "43\n")]
