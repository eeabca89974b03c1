node box
policy
  windows: {backup: {cron: "0 12 * * *", for: 2h}}
  rules: [{during: backup, deny: true}]
user1: submit --linger 1h
user2: submit --time 1h
user3: reserve --gpus 1 --at 10:00 --for 1h
down 5h
job 2 failed ended 09:00
reservation r1 ended
event 13:00 "job 1.0 is being evicted by rule 1, and has 30s to exit"
at 13:30
down 1h
job 1 running started 14:30
