node box
user1: submit --gpus 2 --linger 1h
user1: submit --gpus 2 --opportunistic --linger 1h
at 08:30
user2: reserve --gpus 4 --for 1h
refused "job 1.0 (user1) holds 2 GPUs"
at 09:00
user2: reserve --gpus 4 --for 1h --at 09:00
refused "cannot be evicted before 09:00:31"
user2: reserve --gpus 4 --for 10s
warned "it starts at 09:00:31, once the jobs in its way have had their grace" "job 1.0 (user1) will be evicted"
reservation r1 upcoming start 09:00:31 end 09:00:41
# Another's reservation is an obstacle, however soon it ends.
user3: reserve --gpus 4 --for 1h
refused "reservation r1 (user2) has 4 GPUs" "The earliest time that works is Mon 2027-01-04 09:00:41"
