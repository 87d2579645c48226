double tally[8];
