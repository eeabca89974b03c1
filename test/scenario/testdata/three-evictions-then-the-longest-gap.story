node box
policy
  windows: {workday: {hours: Mon-Fri 09:00-18:00}}
  rules: [{name: quiet, during: workday, deny: true}]
user1: submit --gpus 2
warned "may be evicted by rule quiet at 09:00 tomorrow"
user2: submit --gpus 2 --runs 70h --checkpoints
at thu 19:00
job 1 idle attempts 3 expected "Fri 18:00" reason "after 3 evictions starts only in the longest gap"
job 2 running attempts 4
at mon 10:00
job 1 held attempts 4 reason "even in the longest gap"
job 2 completed attempts 5
user1: release 1
at 18:00
job 1 running attempts 5
