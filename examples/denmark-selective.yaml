# Denmark's selective harvest: sites that change too often for the snapshots to capture.
name: denmark-selective
strategy: selective
seeds:
  - file: news.txt               # for a single site, use url: instead of file:
    schedule: 4 times a day
    depth: front-page
  - file: news.txt
    schedule: daily
    depth: 1
  - file: civic.txt
    schedule: weekly
robots: ignore
contact: https://library.example/harvest.html
