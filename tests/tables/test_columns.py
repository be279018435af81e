"""How a column's cells become values."""

from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


@pytest.fixture
def column(read):
    def column(cells, name="x", **options):
        rows = "".join(f"row {number}\t{cell}\n" for number, cell in enumerate(cells))
        table = read(f"name\t{name}\n{rows}", delimiter="\t", **options)
        return table.columns[name], table.notes

    return column


@pytest.mark.parametrize(
    ("cells", "values", "says"),
    [
        (["1", "-2", "0", ""], [1, -2, 0, None], ""),
        (["1.5", ".25", "1e3", "-2.5E-1"], [1.5, 0.25, 1000.0, -0.25], ""),
        (["1.234,50", "65,25"], [1234.5, 65.25], "decimal comma"),
        (["0,125", "1,500"], [0.125, 1.5], "decimal comma"),
        (["1\u00a0234,5", "2 000"], [1234.5, 2000.0], "as numbers"),
        (["1'234.50", "1’000"], [1234.5, 1000.0], "as numbers"),
        (["1,23,456", "12,34,56,789"], [123456, 123456789], "as numbers"),
        (["1.234.567", "1.500"], [1234567, 1500], "as numbers"),
        (["$1,200.00", "($50.00)", "$(5)", "-$1", "$-2"], [1200.0, -50.0, -5.0, -1.0, -2.0], "$"),
        (["12,50 €", "-3,00 €"], [12.5, -3.0], "€"),
        (["EUR 5", "EUR 7.5"], [5.0, 7.5], "EUR"),
        (["Rs. 1,50,000", "Rs. 20"], [150000, 20], "Rs."),
        (["$.50", "$1"], [0.5, 1.0], "$"),
        (["200-", "−5", "+7", "１２"], [-200, -5, 7, 12], "as numbers"),
        (["7.1%", "100 %", "(2%)"], [0.071, 1.0, -0.02], "fractions"),
        (["12 kg", "3.5 kg"], [12.0, 3.5], "kg"),
        (["3", "n/a", "#DIV/0!", "-"], [3, None, None, None], "as missing"),
        (["$ -", "$ 5.00"], [None, 5.0], "as missing"),
        (["1,234", "5,678"], [1234, 5678], '--decimal ","'),
        (["TRUE", "false", ""], [True, False, None], ""),
    ],
)
def test_numbers_as_people_write_them(column, cells, values, says):
    found, notes = column(cells)
    assert found == values
    assert list(map(type, found)) == list(map(type, values))
    assert says in notes if says else not notes


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        (["02134", "10001"], "code"),
        (["1234567890123456789", "12"], "code"),
        (["+4930123456", "+4940654321"], "code"),
        (["$5", "€6"], "differ in unit"),
        (["5%", "0.06"], "differ in unit"),
        (["1,5", "2.5"], "--decimal"),
        (["10", "about 20", "30"], '"about 20" is not a number'),
        (["12²", "13", "14"], "is not a number"),
        (["13/01/2025", "01/13/2025"], "--date-order"),
        (["2025-02-30", "2025-02-01"], "2025-02-30"),
        (["1E5", "2E3", "12E45"], "code"),
        (["NA", "EU", "None"], ""),
        (["10.0.0.1", "1.2.3"], ""),
        (["3-4", "12A", "2024-25"], ""),
    ],
)
def test_text_stays_text(column, cells, says):
    found, notes = column(cells)
    assert found == cells
    assert says in notes if says else not notes


@pytest.mark.parametrize(
    "cell",
    [
        *("2025-01-31", "2025/1/31", "31/01/2025", "1/31/2025", "31.01.25", "31-Jan-25"),
        *("31 January 2025", "Jan 31, 2025", "Friday, January 31st, 2025", "31. Januar 2025"),
        *("2025年1月31日", "2025-01-31 00:00:00", "20250131", "45688"),
    ],
)
def test_date_spellings(column, cell):
    assert column([cell, ""], name="Order date")[0] == [date(2025, 1, 31), None]


def test_an_amount_to_date_is_not_a_date(column):
    assert column(["45688"], name="Sales to date")[0] == [45688]


def test_numbers_that_may_be_dates_are_named(column):
    values, notes = column(["45688"], name="joined")
    assert values == [45688]
    assert "NAME=date" in notes


def test_times_keep_their_clock(column):
    assert column(["1/31/2025 12:05 AM", "1/31/2025 2:00:30 pm"])[0] == [
        datetime(2025, 1, 31, 0, 5),
        datetime(2025, 1, 31, 14, 0, 30),
    ]


def test_an_ambiguous_date_is_named_and_the_flag_settles_it(column):
    values, notes = column(["03/02/2025"])
    assert values == [date(2025, 3, 2)]
    assert "either way" in notes
    assert "--date-order dmy" in notes
    assert column(["03/02/2025"], date_order="dmy") == ([date(2025, 2, 3)], "")


def test_a_column_follows_its_neighbour(read):
    table = read("ordered;sent;a;b\n25/02/2025;03/04/2025;1,5;1.500\n")
    assert table.columns["sent"] == [date(2025, 4, 3)]
    assert table.columns["b"] == [1500]


def test_a_lone_point_in_a_semicolon_file_is_named(read):
    table = read("a;b\nx;1.500\ny;2.250\n")
    assert table.columns["b"] == [1500, 2250]
    assert '--decimal "."' in table.notes


def test_flags_override_types(column):
    assert column(["1,234"], decimal=",")[0] == [1.234]
    assert column(["007"], column_type=["x=number"])[0] == [7]
    assert column([" 1.50", "2"], column_type=["x=text"])[0] == [" 1.50", "2"]
    assert column(["45688"], column_type=["x=date"])[0] == [date(2025, 1, 31)]
    assert column(["1", "TBD"], missing=["TBD"])[0] == [1, None]


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", "soon", "2025-01-01"], "number", [1, None, None]),
        (["1,5", "2.5", "3.5"], "number", [None, 2.5, 3.5]),
        (["2025-02-30", "2025-02-01"], "date", [None, date(2025, 2, 1)]),
    ],
)
def test_a_forced_type_says_what_it_lost(column, cells, kind, values):
    found, notes = column(cells, column_type=[f"x={kind}"])
    assert found == values
    assert "as missing" in notes


def test_text_is_tidied_with_a_note_and_spellings_are_only_named(column):
    values, notes = column(["Cafe\u0301", "Café ", "CAFÉ"])
    assert values == ["Café", "Café", "CAFÉ"]
    assert all(word in notes for word in ("Trimmed", "accents", "has both"))


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=6),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €"]),
    st.sampled_from(["-{}", "({})"]),
)
def test_any_amount_survives_any_style(column, cents, marks, currency, negative):
    amounts = [Decimal(count).scaleb(-2) for count in cents]
    digits = [f"{abs(amount):,.2f}".translate(str.maketrans(",.", marks)) for amount in amounts]
    cells = [
        (negative if amount < 0 else "{}").format(currency.format(text))
        for amount, text in zip(amounts, digits, strict=True)
    ]
    assert column(cells)[0] == list(map(float, amounts))
