# An event harvest like that of Denmark's local elections of 2005. Candidates' sites soon disappear.
# To add a site while it runs: sheaf campaign add denmark-elections URL
name: denmark-elections
strategy: event
start: 2005-10-15
end: 2005-12-01
schedule: daily
seeds: election.txt
robots: ignore
contact: https://library.example/harvest.html
