# Denmark's snapshot of 2007: every domain in the registry's list, small ones first.
name: denmark-snapshot
strategy: snapshot
schedule: 4 times a year
scope: tld:dk
geoip: countries.mmdb
seeds: domains.txt
steps: [10MB, 500MB]             # the first snapshot had [10, 50, 500, 5000] objects
limits:
  broadcaster-example.dk: 200GB  # raised after reading: sheaf report review
robots: ignore

organisation: The Example Library
email: harvest@library.example
contact: https://library.example/harvest.html
