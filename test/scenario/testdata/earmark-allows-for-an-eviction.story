# Job 2 would just fit before the reservation, but not after the borrower's grace.
node box
user1: reserve --gpus 4 --at 09:00:45 --for 1h
user2: submit --gpus 4 --opportunistic
user3: submit --gpus 4 --time 1h
job 1 running
why 2 start 10:00:45 says "reservation r1 (user1) has 4 GPUs"
never "evicted"
