node box
user2: submit --gpus 2
after 2h
user3: submit --gpus 2 --time 8h --opportunistic
user1: reserve --gpus 2 --at 11:00 --for 1h
warned "job 2.0 (user3) will be evicted"
at 11:00
job 1 running attempts 1
job 2 idle
