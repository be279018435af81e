"""The functions that a formula may use. None reaches outside its workbook, or is random."""

from itertools import chain, cycle, islice

# A letter for each argument, of which those after `|` repeat:
#   v  one value. Given several, the function is applied to each.
#   c  a criterion, such as ">5", which is one value too
#   r  a range or an array, taken whole
#   a  either, which the engine works through cell by cell
_BY_ARGUMENTS = {
    "|v": """
        ABS ACOS ASIN ATAN ATAN2 CEILING CEILING.MATH COMBIN COS DEGREES EVEN EXP FACT FLOOR
        FLOOR.MATH INT LN LOG LOG10 MOD MROUND ODD PERMUT PI POWER QUOTIENT RADIANS ROUND ROUNDDOWN
        ROUNDUP SEQUENCE SIGN SIN SQRT TAN TRUNC
        CHOOSE FALSE IFNA IFS ISBLANK ISERR ISERROR ISEVEN ISLOGICAL ISNA ISNUMBER ISODD ISTEXT N NA
        NOT SWITCH TRUE
        CHAR CODE CONCATENATE EXACT FIND LEFT LEN LOWER MID PROPER REPLACE REPT RIGHT SEARCH
        SUBSTITUTE TEXT TRIM UPPER VALUE
        DATE DATEDIF DATEVALUE DAY DAYS DAYS360 EDATE EOMONTH HOUR ISOWEEKNUM MINUTE MONTH SECOND
        TIME TODAY WEEKDAY WEEKNUM YEAR YEARFRAC
        CUMIPMT CUMPRINC DB DDB EFFECT FV IPMT NOMINAL NPER PMT PPMT PRICE PV RATE RRI SLN SYD YIELD
        BINOM.DIST NORM.DIST NORM.INV NORM.S.DIST NORM.S.INV POISSON.DIST
    """,
    "|r": """
        AND AVERAGE COLUMNS CONCAT CORREL COUNT COUNTA COUNTBLANK COVARIANCE.P COVARIANCE.S GCD
        GEOMEAN HSTACK INTERCEPT LCM MAX MEDIAN MIN MODE MODE.SNGL OR PRODUCT ROW ROWS RSQ SLOPE
        STDEV STDEV.P STDEV.S STDEVP SUM SUMPRODUCT SUMSQ TRANSPOSE VAR VAR.P VAR.S VARP VSTACK XOR
    """,
    "r|v": """
        INDEX IRR LARGE MIRR PERCENTILE PERCENTILE.EXC PERCENTILE.INC QUARTILE QUARTILE.EXC
        QUARTILE.INC SMALL SORT TAKE UNIQUE
    """,
    "v|r": "FORECAST NPV XNPV",
    "vr|v": "HLOOKUP MATCH RANK RANK.EQ VLOOKUP XMATCH",
    "vv|r": "NETWORKDAYS TEXTJOIN WORKDAY",
    "vrr|v": "XLOOKUP",
    "rr|v": "FILTER XIRR",
    "r|rv": "SORTBY",
    "|rc": "AVERAGEIF COUNTIF COUNTIFS SUMIF",
    "r|rc": "AVERAGEIFS MAXIFS MINIFS SUMIFS",
    "|a": "IF IFERROR LET",
}
FUNCTIONS = {name: form for form, names in _BY_ARGUMENTS.items() for name in names.split()}


def arguments_of(function: str, count: int) -> str:
    """The letter of each of so many arguments."""
    first, _, repeated = FUNCTIONS[function].partition("|")
    return "".join(islice(chain(first, cycle(repeated)), count))
