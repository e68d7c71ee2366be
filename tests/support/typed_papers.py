"""Bills and forms that are typed out with spaces, and drawn as PDFs in a fixed-width font."""

import textwrap

from tests.support.pages import pdf

INVOICE = """
    Alder & Finch Joinery Ltd                        INVOICE
    4 Tanner's Yard                                  Invoice no: AF-2291
    York YO1 7HH                                     Date: 9 June 2026
    Tel 01904 555010                                 Customer no: 7714

    Bill to:                      Ship to:
    Marsh End School              Marsh End Annexe
    18 Reed Lane                  2 Ferry Road
    Selby YO8 4PL                 Goole DN14 5AA

    Description                Qty      Unit price        Amount
    Oak shelf                    4           35.00        140.00
    Total care wax               2           12.50         25.00
    Delivery                     1           35.00         35.00

                                        Subtotal          200.00
                                        VAT 20%            40.00
                                        Total            £240.00
                                        Deposit           100.00
                                        Balance due      £140.00

    IBAN GB82 WEST 1234 5698 7654 32
"""
RECEIPT = """
    31804
    QUAYSIDE PANTRY (40118-K)
    12 Rope Walk,
    Old Harbour,
    41200 Port Ellis
    Tel: 03-5550 1177

    14/05/26 18:04      Till 2

    2 Rye loaf                 7.00
    1 Goat cheese              6.48
    Total bran flakes          3.50

    Subtotal                  16.98
    Rounding                   0.02
    TOTAL                     17.00
    Cash                      50.00
    Change                    33.00

    Tax summary     Net         Tax
    A 6%          16.02        0.96
    Total         16.02        0.96

    Return by 28/05/26
"""
GERMAN_INVOICE = """
    Imkerei Wendt GmbH · Wabenweg 3 · 29221 Celle

    Hofladen Sommer KG                    Rechnungs-Nr.     26-0412
    Am Anger 12                           Rechnungsdatum    02.04.2026
    86150 Augsburg                        Lieferdatum       30.03.2026
                                          Ihre Bestellung   H-5561

    Pos.   Bezeichnung            Menge      Einzelpreis        Gesamt
    1      Waldhonig                150             7,00      1.050,00
    2      Kerzen                    10             5,00         50,00

                                    Nettobetrag               1.100,00
                                    zzgl. 7 % MwSt.              73,50
                                    zzgl. 19 % MwSt.              9,50
                                    Rechnungsbetrag           1.183,00

    Zahlbar ohne Abzug bis zum 16.04.2026.
"""
CREDIT_NOTE = """
    Tern Marine Supplies                  Credit note no. CR-118
    5 Slip Road, Hull HU1 2AB             Issued 2026-07-01
                                          Original invoice TM-9040
                                          Your PO 77001234

    Item                     Qty        Price      Line total
    Returned rope             -2        40.00          -80.00
                                  Net                  -80.00
                                  VAT at 20%           -16.00
                                  Total credit         96.00-
"""
PAYSLIP = """
    Earnings        This period    Year to date
    Basic pay       2,480.00       19,840.00
    Overtime        279.00         1,116.00


    Deductions      This period    Year to date
    Income tax      372.20         2,605.20
    Pension         145.45         1,070.30
"""
FORM = """
    Membership form

    Date of birth: 3 May 1990
    Home town: Whitby
    Locker:

    Sports:
    - rowing
    - table tennis

    Coach            Day            Fee
    Ann Pike         Monday         12
    Raj Rao          Friday         15
"""


def typed_pdf(*texts):
    """Each text is a page."""

    def drawer(text):
        def draw(canvas):
            for count, line in enumerate(textwrap.dedent(text).splitlines()):
                canvas.put(50, 60 + 13 * count, line, 9, "Courier")

        return draw

    return pdf(*map(drawer, texts))
