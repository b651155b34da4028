# The chart as it is without any value: the least privilege, and scraped.
{}
