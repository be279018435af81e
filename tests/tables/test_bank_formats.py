"""OFX, QIF, CAMT.053 and MT940, as banks write them."""

import re
from datetime import date

import pytest

from workings.tables.readers.rules import ReadError

SGML = """OFXHEADER:100
DATA:OFXSGML
VERSION:102
CHARSET:1252

<OFX><BANKMSGSRSV1><STMTTRNRS><STMTRS><CURDEF>GBP
<BANKACCTFROM><BANKID>201145<ACCTID>00412233<ACCTTYPE>CHECKING</BANKACCTFROM>
<BANKTRANLIST><DTSTART>20250301<DTEND>20250331
<STMTTRN><TRNTYPE>CREDIT<DTPOSTED>20250303230000.000[-5:EST]<TRNAMT>+1250.500<FITID>01
<NAME>Marks &amp; Sons<MEMO></STMTTRN>
<STMTTRN><TRNTYPE>DEBIT<DTPOSTED>20250314<MEMO><TRNAMT>-40,25<FITID>02<NAME>Total Fuels
<STMTTRN><TRNTYPE>POS<DTPOSTED>20250315<TRNAMT>-.75<FITID>03<NAME>AT&T</STMTTRN>
</BANKTRANLIST><LEDGERBAL><BALAMT>1309.50<DTASOF>20250331</LEDGERBAL>
</STMTRS></STMTTRNRS></BANKMSGSRSV1></OFX>
"""

MT940 = """{1:F01BANKDEFFXXXX0000000000}{2:O940BANKDEFFXXXXN}{4:
:20:STARTUMS
:25:10020030/1234567
:28C:1/1
:60F:D241230EUR100,
:61:2412310102CR1500,NTRFNONREF//B1
:86:166?00GUTSCHRIFT?20SVWZ+Rechnung 41?31DE02120300000000202051?32Mül
ler GmbH
:61:250103D40,25NDDTM-77
:86:/CNTP/NL91ABNA0417164300/ABNANL2A/Energie BV///REMI/USTD//Termijn 1/
:62M:C250103EUR1359,75
-}
:20:STARTUMS
:25:10020030/1234567
:60M:C250103EUR1359,75
:61:2502300228RC9,75NCHGNONREF
:86:Returned at 12
:30:45 today
:62F:C250228EUR1350,00
:86:About the whole statement
-
"""


def camt(closing="1059.75", version="02", status="<Sts>{}</Sts>"):
    def balance(code, amount):
        kind = f"<Tp><CdOrPrtry><Cd>{code}</Cd></CdOrPrtry></Tp>"
        return f'<Bal>{kind}<Amt Ccy="CHF">{amount}</Amt><CdtDbtInd>CRDT</CdtDbtInd></Bal>'

    def entry(amount, side, state, *names):
        parts = "".join(
            f'<TxDtls><Amt Ccy="CHF">1.00</Amt><RltdPties><Dbtr><Nm>{name}</Nm></Dbtr>'
            f"<Cdtr><Nm>{name} AG</Nm></Cdtr></RltdPties></TxDtls>"
            for name in names
        )
        return (
            f'<Ntry><Amt Ccy="CHF">{amount}</Amt><CdtDbtInd>{side}</CdtDbtInd>'
            f"{status.format(state)}<BookgDt><DtTm>2025-03-04T23:30:00+01:00</DtTm></BookgDt>"
            f"<NtryDtls>{parts}</NtryDtls></Ntry>"
        )

    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.{version}"><BkToCstmrStmt>'
        "<Stmt><Acct><Id><IBAN>CH9300762011623852957</IBAN></Id></Acct>"
        f"{balance('OPBD', '100.00')}{balance('CLBD', closing)}{balance('CLAV', '5.00')}"
        f"{entry('1000', 'CRDT', 'BOOK', 'Ada', 'Ben')}{entry('40.25', 'DBIT', 'BOOK', 'Coop')}"
        f"{entry('7.00', 'DBIT', 'PDNG')}</Stmt></BkToCstmrStmt></Document>"
    )


def test_ofx_in_sgml_is_read_with_its_unclosed_tags(read, write):
    table = read(write(SGML, "bank.qfx"))
    assert table.columns["amount"] == [1250.5, -40.25, -0.75]
    assert table.columns["payee"] == ["Marks & Sons", "Total Fuels", "AT&T"]
    assert table.columns["date"][0] == date(2025, 3, 3)
    assert (table.units["amount"], table.doubted) == ("GBP", set())


def test_ofx_in_xml_keeps_every_account_and_doubts_a_sum_of_currencies(read, write):
    def account(number, currency, amount):
        return (
            f"<CCSTMTRS><CURDEF>{currency}</CURDEF><CCACCTFROM><ACCTID>{number}</ACCTID>"
            f"</CCACCTFROM><BANKTRANLIST><STMTTRN><DTPOSTED>20250301</DTPOSTED><MEMO/>"
            f"<TRNAMT>{amount}</TRNAMT><NAME><![CDATA[<b> & Co]]></NAME></STMTTRN>"
            "</BANKTRANLIST></CCSTMTRS>"
        )

    head = '<?xml version="1.0"?>\n<?OFX OFXHEADER="200"?>\n'
    text = f"{head}<OFX>{account('A1', 'USD', '-5.10')}{account('B2', 'EUR', '-7')}</OFX>"
    table = read(write(text, "cards.ofx"))
    assert table.columns["amount"] == [-5.1, -7]
    assert table.columns["account"] == ["A1", "B2"]
    assert table.columns["payee"] == ["<b> & Co"] * 2
    assert table.doubted == {"amount"}


def test_ofx_debits_that_lack_their_sign_get_it(read, write):
    text = SGML.replace("-40,25", "40.25").replace("-.75", "0.75")
    assert read(write(text, "bank.ofx")).columns["amount"] == [1250.5, -40.25, -0.75]


def test_qif_leaves_out_lists_and_the_opening_balance_and_counts_a_split_once(read, write):
    text = (
        "!Type:Cat\nNFood\nE\n^\n!Account\nNCurrent\n$1,159.75\n^\n!Type:Bank\n"
        "D3/ 1'25\nT200.00\nPOpening Balance\nL[Current]\n^\n"
        "D3/ 4'25\nU1,000.00\nT1,000.00\nPWages\n^\n"
        "D3/14'25\nT-40.25\nPGrocer\nSFood\n$-30.00\nSHome\n$-10.25\n^\n"
    )
    table = read(write(text, "money.qif"))
    assert table.columns["amount"] == [1000, -40.25]
    assert table.columns["date"] == [date(2025, 3, 4), date(2025, 3, 14)]
    assert table.columns["splits"][1] == "Food -30.00; Home -10.25"
    assert "agree with the balances" in table.notes


def test_qif_doubts_dates_that_could_go_either_way(read, write):
    path = write("!Type:CCard\nD03/04/2025\nT-1.234,50\n^\nD05/04/2025\nT-2,5\n^", "card.qif")
    assert read(path).doubted == {"date"}
    table = read(path, date_order="dmy")
    assert (table.columns["date"][0], table.columns["amount"]) == (
        date(2025, 4, 3),
        [-1234.5, -2.5],
    )


def test_qif_signs_a_trade_by_its_action(read, write):
    trades = "".join(f"D3/14/2025\nN{a}\nYAcme\nT50.00\n^\n" for a in ("Buy", "Div", "ReinvDiv"))
    assert read(write(f"!Type:Invst\n{trades}", "broker.qif")).columns["amount"] == [-50, 50, 0]


@pytest.mark.parametrize("text", [camt(), camt(version="08", status="<Sts><Cd>{}</Cd></Sts>")])
def test_camt_has_a_row_for_each_booked_entry(read, write, text):
    table = read(write(text, "statement.xml"))
    assert table.columns["amount"] == [1000, -40.25]
    assert table.columns["counterparty"] == ["Ada; Ben", "Coop AG"]
    assert "1 transaction not yet booked" in table.notes
    assert (table.units["amount"], table.doubted) == ("CHF", set())


@pytest.mark.parametrize("name", ["umsatz.sta", "umsatz.txt"])
def test_mt940_is_one_table_over_its_statements(read, write, name):
    table = read(write(MT940.replace("\n", "\r\n"), name))
    assert table.columns["amount"] == [1500, -40.25, -9.75]
    assert table.columns["date"] == [date(2025, 1, 2), date(2025, 1, 3), date(2025, 2, 28)]
    assert table.columns["counterparty"] == ["Müller GmbH", "Energie BV", None]
    assert table.columns["description"][1:] == ["Termijn 1", "Returned at 12 :30:45 today"]
    assert "agree with the balances of 2 statements" in table.notes
    assert not table.doubted


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.xml", camt(closing="1000.00"), "to 1,059.75, but the closing balance is 1,000.00"),
        ("a.sta", MT940.replace("D40,25", "D4,25"), "to 1,395.75, but"),
        ("a.sta", MT940 + MT940, "may be missing or repeated"),
    ],
)
def test_amounts_that_miss_the_balance_are_doubted(read, write, name, text, said):
    table = read(write(text, name))
    assert said in table.notes
    assert "*" in table.doubted


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.ofx", SGML[:-150], "ends in the middle"),
        ("a.sta", MT940[: MT940.index(":62F")], "ends in the middle"),
        ("a.sta", MT940.replace("D40,25", "X"), "not in the format"),
        ("a.xml", "<?xml version='1.0' ?><rows/>", "XML document, but not a statement"),
    ],
)
def test_a_broken_statement_is_refused(read, write, name, text, said):
    with pytest.raises(ReadError, match=said):
        read(write(text, name))


def test_a_program_reaches_the_balances_by_name(solver, write):
    query = "SELECT number FROM bank_details WHERE label = 'Opening balance'"
    assert solver.execute(query, language="sql", data=write(MT940, "bank.sta")).answer.value == -100


def test_one_account_in_two_currencies_keeps_both_balances(solver, write):
    [statement] = re.findall("<Stmt>.*</Stmt>", camt())
    both = camt().replace(statement, statement + statement.replace("CHF", "EUR"))
    program = "result = int(tables['two_details'].label.str.startswith('Closing').sum())"
    assert solver.execute(program, data=write(both, "two.xml")).answer.value == 2
