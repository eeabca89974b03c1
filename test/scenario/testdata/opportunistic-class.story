node box
policy
  opportunistic: [batch]
  windows: {noon: {hours: 12:00-13:00}}
  rules: [{during: noon, deny: true}]
user1: submit --gpus 4 --time 8h
user2: shell --gpus 1 --runs 1h
job 2 running started 08:00
at 12:00
event 09:00 "job 1.0 started on box, attempt 2"
job 1 idle expected 13:00 reason "evicted by rule 1; rule 1 keeps"
