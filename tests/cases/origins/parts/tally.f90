module tallies
  real(8) :: tally(8)
end module
