# The National Library of New Zealand's harvest of 2008, with the zone file and the
# search for hosts under other domains that it planned for 2010.
name: new-zealand-2010
strategy: snapshot
scope: tld:nz
geoip: countries.mmdb
seeds: nz.zone
steps: [10000]                   # the most URLs per domain
limits:
  govt.nz: 50000
  ac.nz: 50000
  school.nz: 50000
delay: 5s
time-limit: 10 days
robots: ignore                   # if a site objects, run: sheaf campaign obey SITE

organisation: The Example Library
email: harvest@library.example
contact: https://library.example/harvest.html
