-- What every script is called with.
--   KEYS  the lock; the readers key unless exclusive; perhaps the queue and turn keys; perhaps the fence key
--   ARGV  the caller's value; its mode: x, s, or p and the number of permits; the script's own
local lock, value, mode = KEYS[1], ARGV[1], ARGV[2]
local fixed = mode == 'x' and 1 or 2
local readers = fixed == 2 and KEYS[2]
local turns = KEYS[fixed + 2]
local queue = turns and KEYS[fixed + 1]
local fence = (#KEYS - fixed) % 2 == 1 and KEYS[#KEYS]
