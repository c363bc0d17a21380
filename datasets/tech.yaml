format_version: 1
description: >-
  Five conversations about building and repairing computer systems. They are model-written fiction:
  the people, companies and systems are invented.
scripts:
- id: tech_01
  domain: tech
  turns:
  - role: user
    content: >-
      I need a second pair of eyes on a Postgres upgrade. We're on 12, going to 16, self-hosted, and
      the person who set it all up left in the spring. I'm a backend developer who has become the
      DBA by standing nearest to it. We sell tickets for small music venues, so downtime is very
      visible.
  - role: assistant
    content: >-
      Happy to help. There are two realistic routes. Running pg_upgrade in link mode is simple and
      takes minutes, but going back is awkward once the new server has started. Logical replication
      to a fresh machine takes more preparation and gives you a very short cutover with a better way
      back. How big is the database, and how long can you be offline?
  - role: user
    content: >-
      About 900 GB, half of which is an audit table nobody reads. Product says five minutes, and
      only in the middle of the night. We have one primary and one streaming replica, with PgBouncer
      in front. The hardware is out of warranty too, so we were going to move anyway.
  - role: assistant
    content: >-
      Since you are changing hardware, logical replication fits well. You load the schema on the new
      machine, let it copy the data and catch up over several days, then pause traffic and switch.
      It does not carry schema changes, sequence values or large objects, and every table that
      receives updates needs a primary key or another replica identity. Check wal_level first,
      because changing it requires a restart.
  - role: user
    content: >-
      It's already logical, some abandoned analytics experiment. Small mercies. The new database
      server has the hostname marlowe-db7. It's racked, it has Debian on it, and so far the only
      thing it has ever run is my SSH session. I can do what I like with it.
    facts: [{id: F1, text: "The new database server has the hostname marlowe-db7."}]
  - role: assistant
    content: >-
      An abandoned experiment makes me want to look at pg_replication_slots. If it left an inactive
      slot behind, that slot may be holding old WAL on disk. While you are in there, list the tables
      that lack a primary key, and the installed extensions with their versions. Those three queries
      usually reveal most of the surprises in a migration like this.
  - role: user
    content: >-
      No stale slots. Extensions are pg_trgm, pgcrypto and citext. Three tables have no primary key:
      two join tables and a thing called tmp_import_final_v2, which has 40 rows and was last touched
      before I was hired.
  - role: assistant
    content: >-
      Those extensions all ship with Postgres, so they should move easily. Give the join tables
      composite keys, after checking for duplicates, by building a unique index concurrently and
      then attaching it as the constraint. Do that before creating the publication. Otherwise
      updates and deletes on those tables will start failing on your live primary, which is a
      memorable way to learn about replica identity. Dump the import table to a file and leave it
      out.
  - role: user
    content: >-
      Glad I asked. What about the audit table? Copying 450 GB of it seems like the slow part, and
      I'm nervous about what the primary does while that's going on. The WAL volume isn't huge.
  - role: assistant
    content: >-
      You are right to be nervous. The primary keeps WAL for as long as a slot needs it, and version
      12 has no setting to cap that, so a stalled copy can fill the disk. Measure a normal day's
      WAL, compare it with your free space, and alert on retained bytes per slot. Put the audit
      table in its own publication and copy it separately. Dropping its secondary indexes on the
      target until the copy ends will speed things up a lot.
  - role: user
    content: >-
      We write roughly 30 GB a day and have 200 free, so there's some room. I'll add the alert to
      Grafana. I also have to get this through our change process, which is a form and a meeting.
      The change ticket for the upgrade is OPS-4827. So far its description reads "upgrade database"
      and nothing else.
    facts: [{id: F2, text: "The change ticket for the upgrade is OPS-4827."}]
  - role: assistant
    content: >-
      Reviewers mostly want to know what customers will notice, how you will tell that it worked,
      and how you will undo it. Write a paragraph on each, and attach the runbook once you have
      rehearsed it. Ask for a freeze on schema migrations from the start of the copy until after the
      switch, because one added column on the old side will stop replication until you add it on the
      new side too.
  - role: user
    content: >-
      Does the OS version matter? The old box is on something prehistoric.
  - role: assistant
    content: >-
      It can, because of collation. The C library changed its sorting rules in glibc 2.28, and text
      indexes built under the old rules can be silently wrong under the new ones. That is a real
      hazard if you copy data files between machines. Logical replication sidesteps it, since the
      new server builds its own indexes from the rows it receives. You may still see names with
      punctuation or spaces come out in a slightly different order, so tell whoever looks at
      alphabetical lists. Create the new database with the same encoding and locale name as the old
      one, and check both with a query instead of trusting the installer's defaults.
  - role: user
    content: >-
      The freeze will be unpopular. Our deploy pipeline runs migrations automatically, and Jonas
      ships about six a week. Can I just trust people to remember?
  - role: assistant
    content: >-
      I would make the pipeline remember for them. Add a step that fails when a branch contains a
      new migration, with a message explaining why and when the freeze ends. For a real emergency,
      apply additive changes to the subscriber first and the publisher second. People tolerate a
      freeze much better when it has an end date and an exception procedure.
  - role: user
    content: >-
      Fair. Next worry is the application. It's Django, plus a couple of Go workers and one ancient
      Java service that prints the door lists. Is anything likely to break just because the server
      is newer?
  - role: assistant
    content: >-
      The Java service is my first suspect. Newer servers store passwords with SCRAM by default, and
      old JDBC drivers cannot authenticate that way. Also, since version 15 ordinary users cannot
      create objects in the public schema of a new database unless you grant it. Finally, query
      plans may change. Take your top queries from the slow log and compare them on the new machine,
      after running ANALYZE.
  - role: user
    content: >-
      The driver jar is dated 2016, so that's a yes. I'll bump it this week. For plans, the scary
      one is the seat availability query. It has four CTEs and a comment at the top that just says
      "sorry". When a popular show goes on sale it runs hundreds of times a second.
  - role: assistant
    content: >-
      Test that one with real parameters for both a tiny venue and your largest, using EXPLAIN with
      ANALYZE and BUFFERS. Look at whether JIT compilation kicks in, since it can add more time than
      it saves on short queries with high estimated costs. Then run it concurrently with pgbench and
      a custom script. A plan that looks fine alone can behave differently when every connection
      wants the same pages.
  - role: user
    content: >-
      Will do. Now walk me through the actual night. I want it dull enough that I could follow it
      half asleep, because I will be.
  - role: assistant
    content: >-
      Stop the background workers and scheduled jobs. Pause PgBouncer so that new queries wait.
      Confirm that nothing else is connected, note the current WAL position, and wait until the
      subscriber has confirmed it. Copy the sequence values across with a safety margin. Disable the
      forward subscription, enable replication in the other direction, point PgBouncer at the new
      machine, reload and resume. Then buy a ticket yourself before you restart the workers. Each
      step should have a command to paste and an expected output.
  - role: user
    content: >-
      The sequence step is the one I'd have forgotten. We tried a pause on staging once and the load
      balancer started throwing errors after a while, so I have a hard stop in mind. We will abort
      the cutover if the pause lasts longer than 85 seconds. No heroics, just resume on the old box
      and go to bed.
    facts: [{id: F3, text: "We will abort the cutover if the pause lasts longer than 85 seconds."}]
  - id: checkpoint
    role: assistant
    content: >-
      A rule decided in daylight is worth a lot. Have someone else hold the stopwatch and give them
      the authority to call it. Check that your pool is in transaction mode, because in session mode
      the pause waits for clients to disconnect, and persistent Django connections may never do so.
      Script the sequence copy as well, so it takes a moment and involves no typing.
  - role: user
    content: >-
      Transaction mode, confirmed. Can you explain the reverse replication bit? I get the idea, but
      I'm worried about making a loop where the same row bounces between the two servers forever.
  - role: assistant
    content: >-
      You avoid the loop by never having both directions active together. Once the old server is
      quiet and the new one has caught up, disable the forward subscription. Only then create the
      reverse one, with copy_data set to false, and do it before resuming traffic so that no write
      is missed. The old machine then follows the new one. If you need to go back two days later,
      you perform the same cutover in reverse, sequences included.
  - role: user
    content: >-
      Okay, that's less magical than I thought. How do I prove the data matches? Finance will ask,
      and "Postgres said so" won't satisfy them. They still bring up a rounding bug from 2021.
  - role: assistant
    content: >-
      Compare row counts and checksums in ranges of primary keys, so that a mismatch points to a
      small slice. Do the bulk of it beforehand on rows that no longer change, and recheck only
      recent ranges on the night. For finance, add something in their own language, such as gross
      sales and refunds per venue per month, computed on both servers. Use the same time zone
      setting in both sessions or the months will disagree.
  - role: user
    content: >-
      What happens to someone who's halfway through paying when we pause? The card provider calls
      our webhook once the charge goes through, and if we miss that, a customer has paid for a
      ticket that doesn't exist. Those are the emails that get forwarded to the founder.
  - role: assistant
    content: >-
      The request should just wait and then complete. If it times out, most providers retry, so
      confirm that yours does and that the handler is safe to run twice for one event. Afterwards,
      reconcile the provider's list of charges for that hour against your orders.
  - role: user
    content: >-
      They'll like that. The person who has to sign off the finance totals is Odalys Brandt. She
      reads every line of everything, so I'll send her a sample report well ahead of time and let
      her find the problems while they're cheap.
    facts: [{id: F4, text: "The person who has to sign off the finance totals is Odalys Brandt."}]
  - role: assistant
    content: >-
      Good. The other thing to settle in advance is backups. Your existing base backups and WAL
      archive belong to the old cluster and cannot be used to recover the new one. Set up archiving
      on the new machine, take a full backup, and restore it somewhere before you switch. You also
      need a new streaming replica, or you will come out of the upgrade with less redundancy than
      you had going in.
  - role: user
    content: >-
      We use pgBackRest, and I did at least get as far as making a place for it. The new backups go
      to a bucket named coldharbor-vault. I have never done a restore, though. I've only ever looked
      at the green tick in the morning and felt reassured.
    facts: [{id: F5, text: "The new backups go to a bucket named coldharbor-vault."}]
  - role: assistant
    content: >-
      Then the restore may be the most valuable part of this whole project. Do it on a scratch
      machine with archiving turned off, recover to a chosen point in time, and check that an order
      placed just before that point exists. Time it, because that is your real recovery time. Make
      sure the encryption passphrase is stored somewhere that would survive the loss of the database
      server itself.
  - role: user
    content: >-
      Adding it to the list. While you were typing I checked the on-sale calendar for a night with
      nothing big the next morning, and there's exactly one. The production cutover is scheduled for
      March 19. That leaves time for two full rehearsals if nothing catches fire.
    facts: [{id: F6, text: "The production cutover is scheduled for March 19."}]
  - role: assistant
    content: >-
      Use the first rehearsal to find the mistakes in the runbook, and have a colleague drive the
      second while you keep your hands off the keyboard. Practice the abort and the rollback as well
      as the happy path. Tell the venues a week ahead, and ask whoever manages the calendar to block
      the following morning so nobody books a major sale into it.
  - role: user
    content: >-
      And when can I finally switch the old one off? I'd like to have a small ceremony, possibly
      involving a hammer.
  - role: assistant
    content: >-
      After a full month-end close has run on the new server, since monthly jobs are where forgotten
      connection strings hide. Log connections on the old machine until then to catch stragglers.
      When you retire it, drop the reverse subscription and confirm that its slot is gone from the
      new primary, or WAL will pile up there indefinitely. Wipe the disks, and then by all means
      fetch the hammer.
  probes:
  - {question: "What is the hostname of the new database server?", gold: ["marlowe-db7"], facts: [F1], category: code}
  - {question: "What is the change ticket for the upgrade?", gold: ["OPS-4827", "4827"], facts: [F2], category: code, after: checkpoint}
  - {question: "After how many seconds of pause will the team abort the cutover?", gold: ["85 seconds", "85"], facts: [F3], category: number, after: checkpoint}
  - {question: "Who must approve the finance totals?", gold: ["Odalys Brandt", "Brandt", "Odalys"], facts: [F4], category: name}
  - {question: "What is the name of the bucket that stores the new backups?", gold: ["coldharbor-vault", "coldharbor"], facts: [F5], category: code}
  - {question: "On what date is the production cutover scheduled?", gold: ["March 19", "19 March"], facts: [F6], category: date}
