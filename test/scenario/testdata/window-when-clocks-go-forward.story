# Saturday night lasts 11 hours.
node box
policy
  timezone: Europe/London
  windows: {night: {hours: 21:00-09:00}}
  rules: [{outside: night, deny: true}]
at 2027-03-27 12:00
user1: submit --time 10h59m
user1: submit --time 11h30m
job 1 idle expected 2027-03-27T21:00:00Z
after 34h
job 1 failed ended 2027-03-28T08:59:00+01:00
job 2 running started 2027-03-28T21:00:00+01:00
