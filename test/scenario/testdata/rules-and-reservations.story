# A rule binds the jobs inside a reservation only if it says so, and then by their own limits.
node box
policy
  rules: [{name: none, max_time: 10m}]
user1: reserve --gpus 4 --for 2h
user1: submit --gpus 1 --reservation r1
user1: submit --gpus 1 --time 1h
warned "only inside a reservation, such as r1"
job 1 running
job 2 running in r1
policy
  rules: [{name: short, max_time: 30m, jobs: [batch, interactive, reservations]}]
user1: submit --gpus 1 --reservation r1 --time 1h
job 3 idle reason "rule short"
user1: shell --gpus 1
job 4 running in r1 limit 30m
at 10:00
job 3 failed attempts 0
