-- Base64, for the binary columns of the json layout that are part of a key.

local BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/'

local function base64(s)
  meter.work = meter.work + #s / 3 * BASE64_WORK
  return (gsub(s, '..?.?', function(group)
    local a, b, c = byte(group, 1, 3)
    local bits, out = a * 65536 + (b or 0) * 256 + (c or 0), ''
    for i = 0, 3 do
      local digit = math.floor(bits / 64 ^ (3 - i)) % 64 + 1
      out = out .. (i <= #group and sub(BASE64, digit, digit) or '=')
    end
    return out
  end))
end

local function unbase64(s)
  meter.work = meter.work + #s / 4 * BASE64_WORK
  return (gsub(trim_end(s, BYTE_EQUALS), '..?.?.?', function(group)
    local bits = 0
    for i = 1, 4 do
      bits = bits * 64 + (i <= #group and find(BASE64, sub(group, i, i), 1, true) - 1 or 0)
    end
    return sub(string.char(math.floor(bits / 65536), math.floor(bits / 256) % 256, bits % 256), 1, #group - 1)
  end))
end
