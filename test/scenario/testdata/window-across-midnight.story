node box
policy
  windows: {night: {hours: Mon 22:00-02:00}}
  rules: [{name: quiet, during: night, deny: true}]
at 21:00
user1: submit --time 59m30s
user1: submit --time 1h
job 1 running
job 2 idle expected "Tue 02:00" reason "rule quiet keeps batch and grid jobs out from 22:00 until 02:00 tomorrow"
calendar rule quiet 22:00 02:00
at 02:00
job 2 running started 02:00
