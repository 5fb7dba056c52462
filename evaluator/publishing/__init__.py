"""What leaves the organizers: teams' reports and the results site."""
