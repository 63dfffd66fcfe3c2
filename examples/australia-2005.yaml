# The National Library of Australia's harvest of 2005: as much of .au as four weeks allow.
name: australia-2005
strategy: snapshot
scope: tld:au
geoip: countries.mmdb            # also include linked hosts with an Australian IP address
seeds: hosts.txt                 # from an earlier crawl
high-priority: government.txt    # government and higher education
low-priority: large.txt
exclude-sites: excluded.txt
time-limit: 4 weeks
robots: obey
max-file-size: 100MB
max-fetch-time: 20m

organisation: The Example Library
email: harvest@library.example
contact: https://library.example/harvest.html
