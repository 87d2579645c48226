integer, parameter :: length = 20
