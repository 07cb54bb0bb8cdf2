module example.com/mm

go 1.26.0
