"""Pages with a table each, which the tests of the reader ask about."""

from tests.support.pages import digital, pdf

_FIVE = (60, 220, 300, 380, 460)


def table_pdf(caption, text, xs=_FIVE, note=""):
    def draw(canvas):
        canvas.put(60, 70, caption, 12, "Helvetica-Bold")
        canvas.table(100, [row.strip().split("|") for row in text.strip().splitlines()], xs)
        canvas.prose(60, 500, note)

    return pdf(draw)


def page_of(*table, **options):
    return digital(table_pdf(*table, **options))


HARVEST = """
    Crop|2019|2020|2021|2022
    Barley|4,120|3,980|4,450|4,800
    Oats|1,310|1,275||1,190
    Winter wheat|9,640|10,215|8,870|11,020
    Rye|760|815|905|640
    Total|15,830|16,285|14,225|17,650
"""

ACCOUNTS = """
    |2024|2023
    Revenue:||
    Hardware|$ 5,200|$ 4,000
    Licences|1,900|2,150
    Total revenue|7,100|6,150
    Cost of revenue:||
    Hardware|3,300|2,900
    Licences|240|310
    Total cost of revenue|3,540|3,210
    Gross margin|3,560|2,940
    Research and development|1,250|1,175
    Other income, net|(85)|40
"""

LIBRARIES = """
    Library|Town|Opened|Books|Cafe
    Ashgrove|Kelby|1961-04-17|48,200|Yes
    Bell Street|Marton|1924-10-21|125,000|No
    Carrow|Kelby|1988-06-30|9,750|Yes
    Dunmore|Ilford|2003-01-15|61,400|No
"""

LEDGER = """
    Date|Payee|Kind|Town|Amount
    03 Oct 2026|Rail Europe|Travel|Lyon|142.00
    04 Nov 2026|Le Bouchon|Meals|Lyon|46.80
    09 Nov 2026|Swiss Air|Travel|Zurich|310.25
    17 Nov 2026|City Taxi|Travel|Zurich|58.00
    18 Nov 2026|City Taxi|Travel|Zurich|12.00
    19 Dec 2026|Cafe Rigi|Meals|Zurich|31.40
"""

FILES = {
    "harvest": table_pdf("Table 3. Grain harvest by crop, in tonnes", HARVEST),
    "accounts": table_pdf("Statement of income (in thousands)", ACCOUNTS, (60, 330, 430)),
    "libraries": table_pdf("Table 1. Public libraries", LIBRARIES, (60, 170, 260, 370, 460)),
    "ledger": table_pdf("Expenses", LEDGER, (60, 160, 280, 370, 460)),
}
