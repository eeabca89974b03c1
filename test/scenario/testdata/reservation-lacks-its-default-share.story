node box --cpus 8 --memory 8G
user1: submit --cpus 6 --memory 5G --time 1h
user2: reserve --gpus 2 --for 1h
refused "The GPUs are free, but not their default share of 4 CPUs and 4 GiB of memory: --cpus 2 --memory 3072M asks for less"
user2: reserve --gpus 2 --for 1h --cpus 2 --memory 3072M
reservation r1 active
user3: reserve --gpus 1 --for 1h
refused "The GPUs are free, but no CPU is"
user2: submit --gpus 1 --cpus 2 --reservation r1 --count 2
why 2.1 says "no room for it beside its other jobs, with only 2 CPUs in all"
