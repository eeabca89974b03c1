node box
policy sessions-give-up.yaml
user1: submit --gpus 4 --time 1h
user2: shell --gpus 1
why 2 says "removed at 08:15"
at 08:50
job 2 removed ended 08:15 reason "could not start within 15m"
event 08:15 "job 2.0 removed: it could not start"
user2: shell --gpus 1
at 09:10
job 3 running started 09:00
why 2 says "It ended at 08:15: it could not start"
