node box
user2: submit --gpus 4
after 10m
user1: reserve --gpus 1 --at 08:30 --for 1h
refused "job 1.0 (user2) holds 4 GPUs and cannot be evicted before 09:00:31" "Mon 2027-01-04 09:00:31 UTC"
user1: reserve --gpus 1 --at next --for 1h
warned "job 1.0 (user2) will be evicted"
reservation r1 upcoming start 09:00:31
at 09:01
event 09:00 "job 1.0 is being evicted"
