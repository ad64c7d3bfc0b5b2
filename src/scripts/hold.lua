-- Ownership and leases. Mutual exclusion rests on this file, the checks that use it, and the short
-- cuts for an uncontended lock at the top of acquire.lua and release.lua.
local micros
local function now_us()
  if not micros then
    local time = redis.call('TIME')
    micros = time[1] * 1000000 + time[2]
  end
  return micros
end
local function now() return math.floor(now_us() / 1000) end

-- Never shortens, because a delayed copy of an old request may land at any time. Always writes,
-- because WAIT covers only writes.
local function outlive(key, ms)
  redis.call('PEXPIRE', key, math.max(redis.call('PTTL', key), ms))
end

-- The lock's value. A key of another type is somebody else's.
local function peek()
  local holder = redis.pcall('GET', lock)
  if type(holder) ~= 'table' then return holder end
  if string.find(holder.err, 'WRONGTYPE') then return '' end
  error(holder)
end

-- The mode of the readers or permit holders in the lock, if the readers key is of their generation.
local function shared_mode(holder)
  local score = readers and holder and tonumber(redis.call('ZSCORE', readers, '=' .. holder))
  return score and (score == 0 and 's' or string.format('p%d', -score))
end

local function holds(holder, who)
  if not readers then return holder == who end
  return shared_mode(holder) == mode and (tonumber(redis.call('ZSCORE', readers, who)) or 0) > now()
end

local function extend(lease)
  if not readers then return outlive(lock, lease) end
  outlive(lock, lease + 1)
  local expiry = tonumber(redis.call('ZSCORE', readers, value)) or 0
  redis.call('ZADD', readers, math.max(expiry, now() + lease), value)
  outlive(readers, lease + 1)
end

-- Server time keeps tokens growing when the last one has expired or was lost with the server.
local function issue_token(chosen)
  local last = tonumber(redis.call('GET', fence)) or 0
  local token = chosen and math.max(chosen, last) or math.max(last + 1, now_us())
  local life = math.max(math.floor((token - now_us()) / 1000), 0) + 300000
  redis.call('SET', fence, string.format('%.0f', token), 'PX', life)
  return token
end
