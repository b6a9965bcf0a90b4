# The manual as a site: zensical serve
site_name: worktray
site_description: Durable work queues for software robots, and message queues for running workflows

theme:
  font: false # the site loads nothing from other hosts
  icon:
    logo: lucide/inbox
  favicon: images/icon.svg
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.follow]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

nav:
  - Overview: index.md
  - tutorial.md
  - Build a robot:
      - guides/robots.md
      - guides/secrets.md
      - guides/steps.md
      - guides/questions.md
      - guides/evidence.md
      - guides/asyncio.md
      - guides/shell-robots.md
      - guides/messages.md
  - Run a process:
      - guides/up.md
      - guides/files.md
      - guides/queues.md
      - guides/dispatchers.md
      - guides/times.md
      - guides/sequences.md
      - guides/larger-processes.md
      - guides/notifications.md
  - Operate it:
      - guides/console.md
      - guides/failures.md
      - guides/operating.md
      - guides/machines.md
      - guides/records.md
      - troubleshooting.md
  - Administer it:
      - guides/databases.md
      - guides/server.md
      - guides/people.md
      - guides/deployment.md
  - From other products:
      - guides/from-uipath.md
      - guides/from-robocorp.md
      - blocks/index.md
      - blocks/sherpa.md
      - blocks/servicenow.md
      - blocks/proficy.md
  - Reference:
      - Python: reference/python.md
      - Command line: reference/command-line.md
      - reference/worktray-toml.md
      - reference/files.md
      - reference/http.md
      - Blocks: reference/blocks.md
      - guarantees.md
      - reference/glossary.md
  - Project:
      - performance.md
      - fault-run.md
      - architecture.md
      - contributing.md
