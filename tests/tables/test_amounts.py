"""Amounts and codes as banks and ledgers write them."""

import pytest


@pytest.fixture
def column(read):
    def column(cells, name="x", **options):
        rows = "".join(
            f'row {at},"{cell}"\n' if "," in cell else f"row {at},{cell}\n"
            for at, cell in enumerate(cells)
        )
        table = read(f"name,{name}\n{rows}", **options)
        return table.columns[name], name in table.doubted

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["40.00 CR", "15.50 DR"], [40, -15.5]),
        (["1,040.00Cr", "15.50Dr.", "0.00"], [1040, -15.5, 0]),
        (["CR 40.00", "DR 15.50"], [40, -15.5]),
        (["40.00(Cr)", "15.50 (Dr)"], [40, -15.5]),
        (["$40 cr", "$15 dr"], [40, -15]),
        (["40.00 EUR CR", "15.50 EUR DR"], [40, -15.5]),
        (["40.00 CR", "15.50 DB"], [40, -15.5]),
        (["1.040,00 H", "15,50 S"], [1040, -15.5]),
        (["40,00C", "15,50D"], [40, -15.5]),
        (["40.00", "15.50 DR"], [40, -15.5]),
        (["40.00", "15.50 CR"], [40, -15.5]),
        (["40.00 CR", "0.00"], [40, 0]),
        (["40.00+", "15.50-", "<2.25>"], [40, -15.5, -2.25]),
        (["'-8.75", "3.00", "'+1.25", "'-2.00"], [-8.75, 3, 1.25, -2]),
        (["'-$1,200.00", "$3.00"], [-1200, 3]),
        (['="12.50"', '="-3.25"', '=""'], [12.5, -3.25, None]),
        (["$5.00 CAD", "$7.00 CAD"], [5, 7]),
        (["€5", "EUR 7"], [5, 7]),
        (["RM 12.50", "RM 3.00"], [12.5, 3]),
        (["Rp 15.000", "Rp 2.500"], [15000, 2500]),
        (["$1,200", "$15,300"], [1200, 15300]),
        (["KWD 12.500", "KWD 800"], [12.5, 800]),
        (["$12.990", "$650", "-$3.000"], [12990, 650, -3000]),
        (["$1.250.000", "$12.990"], [1250000, 12990]),
        (["1.250", "3.125"], [1.25, 3.125]),
        (["9.5", "9.50"], [9.5, 9.5]),
    ],
)
def test_amounts_that_the_file_settles(column, cells, values):
    assert column(cells) == (values, False)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$3.499", "$3.250"], [3.499, 3.25]),
        (["12.990", "650"], [12990, 650]),
        (["40.00 CR", "15.50 DR", "3.00"], [40, -15.5, 3]),
        (["₹12.5 Cr", "₹3 Cr"], [12.5, 3]),
        (["$5", "€6"], ["$5", "€6"]),
        (["5", "#REF!"], [5, None]),
        (["1.1", "1.10", "1.2"], [1.1, 1.1, 1.2]),
    ],
)
def test_amounts_that_it_leaves_open_are_doubted(column, cells, values):
    assert column(cells) == (values, True)


def test_a_flag_ends_the_doubt(column):
    assert column(["$3.499", "$3.250"], decimal=",") == ([3499, 3250], False)


def test_pesos_settle_the_column_beside_them(read):
    table = read("item,price,units\na,$12.990,1.200\nb,$650,2.400\n")
    assert (table.columns["units"], table.doubted) == ([1200, 2400], set())


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", ["6100.1", "6100.10", "6200.3"]),
        ("GL code", ["61.10", "61.2"]),
        ("Section", ["1.1", "1.10"]),
        ("seat", ["12C", "14D"]),
        ("document", ["CR1001", "DR1002"]),
        ("fever", ["36.50 C", "38.25 C"]),
        ("age", ["65+", "18+"]),
        ("class", ["'24", "'25"]),
    ],
)
def test_codes_stay_as_written(column, name, cells):
    assert column(cells, name) == (cells, False)


def test_amounts_typed_unevenly_are_no_codes(column):
    assert column(["6100.1", "6100.10"], "Account balance") == ([6100.1, 6100.1], False)


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        (['="0071"', '="8"'], ["0071", "8"]),
        (["'0071", "'0900"], ["0071", "0900"]),
        (['="7100"', '="8200"'], ["7100", "8200"]),
        (['="AB"', '="C"'], ["AB", "C"]),
    ],
)
def test_guarded_codes_lose_only_their_guard(column, cells, codes):
    assert column(cells) == (codes, False)


def test_a_file_may_guard_every_cell(read):
    table = read('="part",="qty"\n="007",="2"\n="008",="3"\n="Total",="5"\n')
    assert table.columns == {"part": ["007", "008"], "qty": [2, 3]}


def test_a_guarded_cell_may_hold_the_delimiter(read):
    assert read('k,n\na,="1,200.50"\nb,="5.00"\n').columns["n"] == [1200.5, 5]


def test_the_nuls_that_pad_a_cell_are_no_utf_16(read):
    assert read("town,n\nKöln\0,1\nBonn,2\nUlm,3\n").columns["town"] == ["Köln", "Bonn", "Ulm"]


def test_a_unit_comes_from_the_cells_or_the_heading(read):
    table = read("a,b,Net (EUR),Sales ($000),c\n£5,3%,1,2,4\n£6,4%,2,3,5\n")
    assert table.units == {"a": "£", "b": "%", "Net (EUR)": "EUR", "Sales ($000)": None, "c": None}


def test_a_padded_point_beside_a_bare_number_may_group_thousands(read):
    assert read("k\tBetrag\na\t12.500\nb\t45\n").doubted == {"Betrag"}
    assert not read("k\tBetrag\na\t12.500\nb\t45.000\nc\t0\n").doubted


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["USD 12.00", "USD .50"], [12, 0.5]),
        (["Rs. 500", "Rs.12.50"], [500, 12.5]),
        (["1.5e-2%", "5%"], [0.00015, 0.05]),
    ],
)
def test_a_point_or_an_exponent_beside_a_unit(read, cells, values):
    table = read("item,amount\n" + "".join(f"a{at},{cell}\n" for at, cell in enumerate(cells)))
    assert table.columns["amount"] == pytest.approx(values)


def test_cargo_and_abono_are_not_given_each_others_signs(read):
    table = read("Fecha,Importe,Naturaleza\n2025-01-02,40,C\n2025-01-03,900,A\n")
    assert [40, -900] not in table.columns.values()
