# Saturday night lasts 13 hours, so it alone takes the longer job.
node box
policy
  timezone: Europe/London
  windows: {night: {hours: 21:00-09:00}}
  rules: [{outside: night, deny: true}]
at 2027-10-29 12:00
user1: submit --time 12h30m
after 2d
job 1 failed started 2027-10-30T21:00:00+01:00 ended 2027-10-31T08:30:00Z
