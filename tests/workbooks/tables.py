SALES = """\
region,amount,units,day,note
North,120.5,3,2031-01-15,=1+1
South,80,2,2031-02-03,rush
North,30.1,1,2031-02-27,
East,15.25,5,2031-03-09,"say ""hi""\"
East.,4.75,4,2031-03-10,rush order
South,0.2,7,2031-04-01,@home
"""
