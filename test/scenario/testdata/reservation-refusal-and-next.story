node box
user1: reserve --gpus 3 --at 09:00 --for 2h
reservation r1 upcoming has "3 GPUs, 24 CPUs and 96 GiB of memory"
user2: reserve --gpus 1 --at 10:00 --for 2h
user3: reserve --gpus 1 --at 10:00 --for 2h
refused "reservation r1 (user1) has 3 GPUs from 09:00 until 11:00" "Mon 2027-01-04 11:00 UTC" "--at next"
user3: reserve --gpus 2 --at next --for 2h --cpus 2 --memory 1G
reservation r3 upcoming start 11:00 has "2 GPUs, 2 CPUs and 1 GiB of memory"
user3: reserve --gpus 5 --for 1h
refused "no node has 5 GPUs"
user3: reserve --gpus 1 --at "today 07:00" --for 1h
refused "is in the past"
calendar reservation r1 09:00 11:00
