# The builtins that are simplest to say in jq. Each is compiled in place at every
# call, so none may call itself, and none may have a $parameter.

def values: select(. != null);
def nulls: select(. == null);
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: select(type == "array" or type == "object");
def scalars: select(type != "array" and type != "object");
def finites: select(isfinite);
def normals: select(isnormal);

def range(upto): range(0; upto; 1);
def range(from; upto): range(from; upto; 1);
def recurse(next; cond): recurse(next | select(cond));
def first: .[0];
def last: .[-1];
def nth(at): at as $at | .[$at];
def nth(at; source):
  at as $at
  | if $at >= 0 then first(skip($at; source)) else error("nth doesn't support negative indices") end;

def isempty(source): first(source | true) // false | not;
def any(source; cond): first(source | cond | select(.) | true) // false;
def all(source; cond): any(source; cond | not) | not;
def any(cond): any(.[]; cond);
def all(cond): all(.[]; cond);
def any: any(.);
def all: all(.);
def IN(source): . as $wanted | any(source; . == $wanted);
def IN(source; other): any(source == other; .);
def in(container): . as $key | container | has($key);
def inside(whole): . as $part | whole | contains($part);

def add: add(.[]);
def map_values(f): .[] |= f;
def with_entries(f): to_entries | map(f) | from_entries;
def flatten: flatten(infinite);
def index(part): indices(part)[0];
def rindex(part): indices(part)[-1:][0];
def transpose: . as $rows | [range(map(length) | max // 0) as $column | $rows | map(.[$column])];
def combinations:
  . as $lists
  | def extend($i): if $i == ($lists | length) then . else . + ($lists[$i][] | [.]) | extend($i + 1) end;
  [] | extend(0);
def combinations(count): [limit(count; repeat(.))] | combinations;

def INDEX(source; key): reduce source as $item ({}; .[$item | key | tostring] = $item);
def INDEX(key): INDEX(.[]; key);
def JOIN(table; source; key): table as $table | source | [., $table[key]];
def JOIN(table; source; key; combine): JOIN(table; source; key) | combine;
def JOIN(table; key): table as $table | [JOIN($table; .[]; key)];

def del(target): delpaths([path(target)]);
def paths: path(.[]? | ..);
def paths(cond): path(.[]? | .. | select(cond));
def pick(target): . as $whole | reduce path(target) as $at (null; setpath($at; $whole | getpath($at)));
def truncate_stream(events):
  . as $depth | null | events | select((.[0] | length) > $depth) | .[0] |= .[$depth:];
def fromstream(events):
  foreach events as $event ([null, false];
    (if .[1] then null else .[0] end) as $built
    | ($event[0] | length) as $depth
    | if ($event | length) == 2 then [($built | setpath($event[0]; $event[1])), $depth == 0]
      else [$built, $depth == 1] end;
    select(.[1])[0]);

def trimstr(affix): affix as $affix | ltrimstr($affix) | rtrimstr($affix);

def _pattern:
  if type == "string" then [., null]
  elif type == "array" and length > 0 then .
  else error("\(type) not a string or array") end;
def test(re): (re | _pattern) as $re | test($re[0]; $re[1]);
def match(re): (re | _pattern) as $re | match($re[0]; $re[1]);
def capture(re): (re | _pattern) as $re | capture($re[0]; $re[1]);
def scan(re): scan(re; null);
def splits(re; flags): split(re; flags)[];
def splits(re): splits(re; null);
def sub(re; replacement): sub(re; replacement; "");
def gsub(re; replacement): sub(re; replacement; "g");
def gsub(re; replacement; flags): sub(re; replacement; flags + "g");

def todateiso8601: strftime("%Y-%m-%dT%H:%M:%SZ");
def fromdateiso8601: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime;
def todate: todateiso8601;
def fromdate: fromdateiso8601;

def debug(message): (message | debug | empty), .;
def halt_error: halt_error(5);
def have_decnum: true;
def have_literal_numbers: true;
