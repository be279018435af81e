"""Writes everyday questions on money, dates and units, for `workings eval`.

    python examples/practice/everyday.py FOLDER

The questions are model-written, and each answer is computed here. Prompts may be tuned on
`everyday-tuning.jsonl`, and never on `everyday-unseen.jsonl`.
"""

import json
import sys
from datetime import date, datetime, timedelta
from math import ceil
from pathlib import Path


def payment(loan: float, yearly_rate: float, months: int) -> float:
    rate = yearly_rate / 12
    return round(loan * rate / (1 - (1 + rate) ** -months), 2)


def weekdays(first: date, last: date) -> int:
    return sum((first + timedelta(day)).weekday() < 5 for day in range((last - first).days + 1))


def clock(start: str, **later: int) -> str:
    return f"{datetime.strptime(start, '%H:%M') + timedelta(**later):%H:%M}"


# fmt: off
TUNING = [
    ("A jacket is $140 before 8.5% sales tax. What do I pay?", 140 * 1.085),
    ("What is the monthly payment on an $18,000 car loan at 6.9% a year over 5 years, to the cent?", payment(18000, 0.069, 60)),
    ("Tiles come in boxes of 12. I need 173 tiles. How many boxes do I buy?", ceil(173 / 12)),
    ("How many days are there from 14 February 2028 to 3 June 2028?", (date(2028, 6, 3) - date(2028, 2, 14)).days),
    ("Convert 68 degrees Fahrenheit to Celsius.", (68 - 32) * 5 / 9),
    ("A receipt totals £96 including 20% VAT. How much of that is VAT?", 96 - 96 / 1.2),
    ("Dinner for five was $212. With an 18% tip, what does each person pay, to the cent?", round(212 * 1.18 / 5, 2)),
    ("An invoice dated 17 November 2026 is due in 45 days. What is the due date?", date(2026, 11, 17) + timedelta(45)),
    ("My car uses 6.4 litres per 100 km and fuel is €1.85 a litre. What does a 450 km trip cost?", 4.5 * 6.4 * 1.85),
    ("I put $7,500 in an account paying 4.2% a year, compounded monthly. What is it worth after 3 years, to the cent?", round(7500 * (1 + 0.042 / 12) ** 36, 2)),
    ("Rent went from $1,250 to $1,340. What is the percentage increase?", 90 / 1250 * 100),
    ("I earn $22 an hour, and time and a half beyond 40 hours. What is my pay for a 47-hour week?", 40 * 22 + 7 * 33),
    ("A tin of paint covers 11 square metres. A wall is 7.5 m by 2.6 m and needs two coats. How many tins do I need?", ceil(7.5 * 2.6 * 2 / 11)),
    ("What day of the week is 9 August 2027?", f"{date(2027, 8, 9):%A}"),
    ("How many kilometres is 26.2 miles, to one decimal place?", round(26.2 * 1.609344, 1)),
    ("After a 30% discount, boots cost $91. What was the original price?", 91 / 0.7),
    ("A shop buys mugs for $4.80 and sells them for $12. What is the profit margin as a percentage?", 7.2 / 12 * 100),
    ("A train leaves at 21:47 and the journey takes 3 hours 38 minutes. What time does it arrive, as HH:MM?", clock("21:47", hours=3, minutes=38)),
    ("A 1,500 W heater runs 6 hours a day for 30 days. Electricity is 24 cents per kWh. What is the cost in dollars?", 1.5 * 6 * 30 * 0.24),
    ("I have $60. Notebooks are $7.25 each. How many can I buy?", 60 // 7.25),
    ("Income is untaxed up to $12,000, taxed at 20% from there to $50,000, and at 40% above that. What is the tax on $68,000?", 38000 * 0.2 + 18000 * 0.4),
    ("How many working days, Monday to Friday, are there from 3 March 2027 to 26 March 2027, counting both?", weekdays(date(2027, 3, 3), date(2027, 3, 26))),
    ("A recipe for 6 people takes 450 g of flour. How many kilograms do I need for 20 people?", 450 / 6 * 20 / 1000),
    ("A $900 laptop is 15% off, and then 7% tax is added. What is the final price?", 900 * 0.85 * 1.07),
    ("What is the simple interest on $4,000 at 5.4% a year for 8 months?", 4000 * 0.054 * 8 / 12),
    ("I change $800 into euros at 0.92 euros to the dollar, and the bank keeps 2.5%. How many euros do I get?", 800 * 0.92 * 0.975),
    ("Someone born on 23 October 1988 is how old on 5 March 2027?", 2027 - 1988 - 1),
    ("How many minutes does it take to download 4.5 GB at 50 megabits per second, with 1 GB as 1,000 MB?", 4500 * 8 / 50 / 60),
    ("A stall costs $640 a month. Each cake sells for $5.50 and costs $2.10 to make. How many cakes must I sell a month to break even?", ceil(640 / 3.4)),
    ("A $26,000 van loses 18% of its value each year. What is it worth after 4 years, to the nearest dollar?", round(26000 * 0.82**4)),
    ("I worked from 8:45 am to 5:15 pm with a 45-minute unpaid break, at $19 an hour. What did I earn?", 7.75 * 19),
    ("How tall is 5 feet 9 inches in centimetres?", 69 * 2.54),
    ("My card balance is $2,400 at 21% APR. How much interest is charged for one month?", 2400 * 0.21 / 12),
    ("Three partners split $8,400 in the ratio 2:3:7. What is the largest share?", 8400 * 7 / 12),
    ("A warranty starts on 12 May 2026 and lasts 18 months. On what date is that period up?", date(2027, 11, 12)),
    ("I run 10 km in 52 minutes 30 seconds. What is my speed in km/h, to 2 decimal places?", round(10 / (52.5 / 60), 2)),
]

UNSEEN = [
    ("A plumber quotes £385 plus VAT at 20%. What is the bill?", 385 * 1.2),
    ("We are borrowing $320,000 for 30 years at 5.75%. What will the mortgage cost each month, to the cent?", payment(320000, 0.0575, 360)),
    ("A school is taking 214 pupils and 15 teachers on a trip. A coach seats 52. How many coaches are needed?", ceil(229 / 52)),
    ("I checked in on 27 December 2026 and checked out on 9 January 2027. How many nights did I stay?", (date(2027, 1, 9) - date(2026, 12, 27)).days),
    ("The oven should be at 190 Celsius. What is that in Fahrenheit?", 190 * 9 / 5 + 32),
    ("I paid $53.50 for a kettle, with 7% sales tax included. What was the price before tax?", 53.5 / 1.07),
    ("Four flatmates share rent of €1,860, internet at €39 and power at €127 equally. What does each owe?", (1860 + 39 + 127) / 4),
    ("My 90-day visa began on 6 September 2027. What date is 90 days after that?", date(2027, 9, 6) + timedelta(90)),
    ("A pickup does 24 miles per gallon and gas is $3.60 a gallon. What does a round trip to a town 170 miles away cost?", 340 / 24 * 3.6),
    ("How much interest does £12,000 earn in 5 years at 3.8% compounded yearly, to the penny?", round(12000 * 1.038**5 - 12000, 2)),
    ("Website visits fell from 48,000 to 39,600. By what percentage did they fall?", 8400 / 48000 * 100),
    ("A salesperson gets $2,100 a month plus 4% of sales above $15,000. What is the pay in a month with $41,500 of sales?", 2100 + 0.04 * 26500),
    ("A room is 4.2 m by 5.5 m. Flooring comes in packs of 2.4 square metres, and I want 10% extra for waste. How many packs should I order?", ceil(4.2 * 5.5 * 1.1 / 2.4)),
    ("On which day of the week does Christmas fall in 2029?", f"{date(2029, 12, 25):%A}"),
    ("My suitcase weighs 51 pounds. What is that in kilograms, to one decimal place?", round(51 * 0.45359237, 1)),
    ("After a 4% raise my salary is $59,280. What was it before?", 59280 / 1.04),
    ("A florist marks up a $14 bouquet by 65%. What is the selling price?", 14 * 1.65),
    ("A roast needs 2 hours 50 minutes and must be ready at 13:15. What time should it go in, as HH:MM?", clock("13:15", hours=-2, minutes=-50)),
    ("Eight 9-watt bulbs are on for 5 hours a day. How many kWh do they use in 365 days?", 8 * 9 * 5 * 365 / 1000),
    ("How many whole 35 cm shelves can be cut from a 2.4 m plank?", 240 // 35),
    ("Water costs $1.20 a cubic metre for the first 15 and $2.05 for each one after, plus a fixed $9. What is the bill for 27 cubic metres?", 15 * 1.2 + 12 * 2.05 + 9),
    ("How many weeks are there between 4 January 2027 and 21 June 2027?", (date(2027, 6, 21) - date(2027, 1, 4)).days / 7),
    ("A child weighing 18 kg is to have 15 mg of a medicine per kg. The syrup has 120 mg in 5 ml. How many ml is the dose?", 18 * 15 / 120 * 5),
    ("A $250 coat is reduced by 40%, and a coupon takes another 10% off the reduced price. How much do I save in total?", 250 - 250 * 0.6 * 0.9),
    ("A supplier charges 1.5% of the invoice for each month late, without compounding. What do I owe on a $3,200 invoice that is 3 months late?", 3200 * 1.045),
    ("A hotel in Tokyo is 18,600 yen a night. At 155 yen to the dollar, what do 4 nights cost in dollars?", 18600 * 4 / 155),
    ("Today is 11 April 2027. How many days are left until 1 September 2027?", (date(2027, 9, 1) - date(2027, 4, 11)).days),
    ("A fish tank is 80 cm long, 35 cm wide and 40 cm high. How many litres does it hold?", 80 * 35 * 40 / 1000),
    ("I have $1,150 saved and add $275 a month. How many months until I have at least $5,000?", ceil(3850 / 275)),
    ("If prices rise 3% a year, what will a $4.50 coffee cost in 10 years, to the cent?", round(4.5 * 1.03**10, 2)),
    ("A lawyer bills $240 an hour. What is the charge for calls of 25 minutes, 50 minutes and 1 hour 10 minutes?", 145 / 60 * 240),
    ("A tap drips 12 ml a minute. How many litres is that in a week?", 12 * 60 * 24 * 7 / 1000),
    ("A gym is $46 a month or $459 a year. How much do I save in a year by paying yearly?", 46 * 12 - 459),
    ("Homework counts for 20%, the midterm for 30% and the final for 50%. I scored 92, 78 and 85. What is my grade?", 92 * 0.2 + 78 * 0.3 + 85 * 0.5),
    ("I must give 6 weeks' notice to leave on 15 March 2028. What is the last date to give it?", date(2028, 3, 15) - timedelta(weeks=6)),
    ("How many minutes does it take to drive 84 km at 70 km/h?", 84 / 70 * 60),
    ("A card processor takes 2.9% plus 30 cents from each payment. How much do I keep from 40 payments of $25?", 40 * (25 * 0.971 - 0.3)),
    ("I bought 120 shares at $34.50 and sold them at $41.20, paying a $9.95 fee each time. What was my profit?", 120 * 6.7 - 19.9),
    ("Rent is $1,550 a month. I move in on the 20th of a 31-day month and pay for that day too. What is the prorated rent?", 1550 / 31 * 12),
    ("A 750 g box of cereal is $5.40. What is the price per kilogram?", 5.4 / 0.75),
    ("What is the total interest on a $6,000 loan at 9% APR repaid in 24 equal monthly payments, to the nearest dollar?", round(payment(6000, 0.09, 24) * 24 - 6000)),
    ("Each of 38 guests will eat 3 slices. A pizza has 8 slices and costs $13.50. What will the pizzas cost?", ceil(38 * 3 / 8) * 13.5),
    ("What is $67,600 a year as an hourly rate, at 40 hours a week for 52 weeks?", 67600 / 2080),
    ("How many hours are there from 18:30 on 3 July 2027 to 07:00 on 6 July 2027?", (datetime(2027, 7, 6, 7) - datetime(2027, 7, 3, 18, 30)) / timedelta(hours=1)),
    ("A $15,000 machine will be worth $2,400 after 7 years. What is its yearly straight-line depreciation?", 12600 / 7),
    ("What is the BMI of someone who is 178 cm tall and weighs 81 kg, to one decimal place?", round(81 / 1.78**2, 1)),
    ("Groceries are $64.20, of which $18 is taxed at 6% and the rest is exempt. I hand over $100. What is my change?", 100 - 64.2 - 18 * 0.06),
    ("A field is 3.5 hectares. Seed is sown at 25 g per square metre. How many kilograms are needed?", 35000 * 25 / 1000),
    ("How much must I invest now at 5% a year, compounded yearly, to have $20,000 in 6 years, to the cent?", round(20000 / 1.05**6, 2)),
    ("My pills run out 120 days after 10 November 2027. Which day of the week is that?", f"{date(2027, 11, 10) + timedelta(120):%A}"),
]
# fmt: on


def write(file: Path, questions: list[tuple[str, object]]) -> None:
    with file.open("w", encoding="utf-8") as lines:
        for question, answer in questions:
            target = round(answer, 9) if isinstance(answer, float) else answer
            print(json.dumps({"input": question, "target": target}, default=str), file=lines)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "everyday-tuning.jsonl", TUNING)
    write(folder / "everyday-unseen.jsonl", UNSEEN)
