node box
policy
  reservations: {max_length: 4h, horizon: 7d, gpu_hours_per_week: 20}
user1: reserve --gpus 1 --for 5h
refused "at most 4h"
user1: reserve --gpus 1 --for 1h --at +8d
refused "at most 7d ahead"
user1: reserve --gpus 1 --for 3h --at 09:00
user1: reserve --gpus 1 --for 3h --at 12:05
refused "adjoining reservations" "6h"
user1: extend r1 2h
refused "at most 4h"
user1: reserve --gpus 1 --for 3h --every "0 15 * * *"
refused "24 GPU-hours" "the limit is 20"
reservation r2 absent
user1: reserve --gpus 4 --for 4h --at "sun 12:00"
at sun 23:00
user1: reserve --gpus 2 --for 3h --at "tue 12:00"
refused "22 GPU-hours"
admin: reserve --gpus 4 --for 3d --at +30d
reservation r3 upcoming
