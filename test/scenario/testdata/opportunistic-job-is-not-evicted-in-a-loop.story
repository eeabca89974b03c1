# Job 3 fits beside job 4's earmark, but not once the reservation begins half a minute later.
node box
user1: submit --gpus 1 --time 14h
user2: submit --gpus 2 --time 59m --linger 1h
user3: submit --gpus 1 --opportunistic
user1: reserve --gpus 1 --at 09:00 --for 40s
user2: submit --gpus 2
at 08:59:40
job 4 running started 08:59:30
job 3 idle attempts 1
