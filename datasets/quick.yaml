format_version: 1
description: >-
  Three short conversations for a first run on a CPU, at a budget of about 200 tokens.
  They are model-written fiction.
scripts:
  - id: bakery
    domain: quick
    turns:
      - role: user
        content: I'm moving my bakery across town in the spring and could use a checklist. The new shop is on Halvard Street.
        facts: [{id: street, text: The new shop is on Halvard Street.}]
      - role: assistant
        content: Start with the things that have long lead times, which are the permits, the ventilation and the oven. Signs, shelving and the till can all be done in the last two weeks.
      - role: user
        content: The ventilation worries me most. The old place had a flue up the back wall, and this one has flats above it, so the neighbours will have opinions.
      - role: assistant
        content: Ask the landlord for written consent before you order ducting, and invite the neighbours in early. A quiet fan costs less than a dispute.
      - role: user
        content: Good point. I've found someone to fit it, at least. The ventilation fitter is called Oswin Tarrant, and he did the pizzeria next door.
        facts: [{id: fitter, text: The ventilation fitter is called Oswin Tarrant}]
      - role: assistant
        content: Then he already knows the building. Have him check the electrical supply on the same visit, since deck ovens usually need three phases.
      - role: user
        content: I'm selling the old oven rather than moving it. The replacement oven costs 8,340 euros, delivered.
        facts: [{id: oven, text: "The replacement oven costs 8,340 euros"}]
      - role: assistant
        content: Measure every doorway before it ships. Ovens get stuck on pavements more often than you would think, and the carrier won't take a door off for you.
      - role: user
        content: What about staff? Two of them cycle in before dawn, and the new route crosses the ring road.
      - role: assistant
        content: Ride it with them once at that hour. If it feels unsafe, shifting the first bake by half an hour may let them take the early tram.
      - role: user
        content: We'll need to tell the regulars too. The opening day's special loaf will be a fennel rye, free with any coffee.
        facts: [{id: loaf, text: "The opening day's special loaf will be a fennel rye"}]
      - role: assistant
        content: Put a card in every bag for the last month, with a small map. People forget an address but they keep a voucher.
      - role: user
        content: And the wholesale customers? Three cafes depend on us each morning and I can't leave them without bread.
      - role: assistant
        content: Rent night hours in another kitchen for the gap, and give the cafes the dates in writing now.
      - role: user
        content: Right. One more thing to note for the movers. The alarm code for the new shop is 7152.
        facts: [{id: alarm, text: The alarm code for the new shop is 7152.}]
      - role: assistant
        content: Noted. Change it once the last contractor has handed back the keys.
    probes:
      - {question: "Which street is the new shop on?", gold: [Halvard Street, Halvard], facts: [street]}
      - {question: "Who is fitting the ventilation?", gold: [Oswin Tarrant], facts: [fitter]}
      - {question: "How much does the replacement oven cost?", gold: ["8,340 euros"], facts: [oven]}
      - {question: "What special loaf is planned for the opening day?", gold: [fennel rye], facts: [loaf]}
      - {question: "What is the alarm code for the new shop?", gold: ["7152"], facts: [alarm]}

  - id: choir
    domain: quick
    turns:
      - role: user
        content: I've been talked into organising our choir's first tour abroad, and I have no idea where to begin.
      - role: assistant
        content: Fix the concerts first, then beds, then transport. Everything else can bend around those three.
      - role: user
        content: One venue has said yes already. The main concert is in the town of Merovice, in an old granary with lovely acoustics.
        facts: [{id: town, text: The main concert is in the town of Merovice}]
      - role: assistant
        content: Ask whether it is heated and whether there is a tuned piano. Stone buildings can be very cold in the evening, even in summer.
      - role: user
        content: We sing unaccompanied, luckily. I've counted heads as well, and the number of singers travelling is 43.
        facts: [{id: singers, text: the number of singers travelling is 43}]
      - role: assistant
        content: That fits in a single coach with room for luggage. Check the driver's hours, because a late concert can rule out an early start.
      - role: user
        content: Some of the older members won't do hostels, and the students can't afford a hotel. It's getting a bit political.
      - role: assistant
        content: Offer two price levels within walking distance of each other, and keep breakfast and rehearsals shared so that nobody feels set apart.
      - role: user
        content: That might work. We also have some help with the money. The tour's sponsor is a firm called Brindlewick Paints.
        facts: [{id: sponsor, text: "The tour's sponsor is a firm called Brindlewick Paints."}]
      - role: assistant
        content: Agree in writing what they get for it, such as a logo on the programme, and when they pay. Deposits fall due long before you leave.
      - role: user
        content: The conductor wants something local to finish on. The encore will be a song titled The Ferryman's Lantern.
        facts: [{id: encore, text: "The encore will be a song titled The Ferryman's Lantern."}]
      - role: assistant
        content: Audiences love that. Get a native speaker to record the words slowly, and send the recording round a month ahead.
      - role: user
        content: Last year a tenor lost his passport on a day trip, so people are nervous about documents.
      - role: assistant
        content: Collect copies, keep them with two different people, and note the nearest consulate. The group insurance should cover replacements.
      - role: user
        content: It does, I checked this morning. The insurance policy number is KT-6094.
        facts: [{id: policy, text: The insurance policy number is KT-6094.}]
      - role: assistant
        content: Print it on the back of everyone's itinerary, next to the emergency line.
    probes:
      - {question: "In which town is the main concert?", gold: [Merovice], facts: [town]}
      - {question: "How many singers are travelling?", gold: ["43"], facts: [singers]}
      - {question: "Which firm sponsors the tour?", gold: [Brindlewick Paints, Brindlewick], facts: [sponsor]}
      - {question: "What is the title of the encore?", gold: ["The Ferryman's Lantern"], facts: [encore]}
      - {question: "What is the insurance policy number?", gold: [KT-6094], facts: [policy]}

  - id: outage
    domain: quick
    turns:
      - role: user
        content: Our booking site went down overnight and I have to write the incident report. The server that failed is named quillon.
        facts: [{id: server, text: The server that failed is named quillon.}]
      - role: assistant
        content: Begin with a plain timeline of what happened, when it was noticed and when it was fixed. Leave causes and blame out of that part.
      - role: user
        content: The embarrassing bit is that no alert fired. A customer emailed us, and someone happened to be awake to read it.
      - role: assistant
        content: Say so directly. A missing alert is a finding, and it is usually the cheapest one to fix.
      - role: user
        content: I've been through the logs now. The outage lasted 94 minutes, from the first error to the first good booking.
        facts: [{id: length, text: The outage lasted 94 minutes}]
      - role: assistant
        content: Next, estimate the bookings lost by comparing with the same hours on an ordinary night. Give a range, since some people will have come back later.
      - role: user
        content: The disk had filled up with debug output. We'd switched it on for a payment bug and nobody switched it off again.
      - role: assistant
        content: Then propose two guards, rotation for the logs and an expiry on debug settings. Either would have prevented this.
      - role: user
        content: Someone should own that. The engineer leading the follow-up is Maren Okonjo.
        facts: [{id: owner, text: The engineer leading the follow-up is Maren Okonjo.}]
      - role: assistant
        content: Give each action a date as well as an owner, and review the list after a month so that it doesn't quietly go stale.
      - role: user
        content: Support wants to make it up to the people affected. The apology voucher is worth 35 dollars.
        facts: [{id: voucher, text: The apology voucher is worth 35 dollars.}]
      - role: assistant
        content: Send it only to those whose booking actually failed, with two sentences on what went wrong and what has changed.
      - role: user
        content: Should the report be public? My manager thinks it makes us look careless, but I'd rather be open.
      - role: assistant
        content: Publish a short version without internal names. Customers tend to trust a clear account more than silence.
      - role: user
        content: Agreed, I'll draft both today. The incident's ticket number is INC-2786.
        facts: [{id: ticket, text: "The incident's ticket number is INC-2786."}]
      - role: assistant
        content: Link both drafts from there, so that the next person on call can find them.
    probes:
      - {question: "What is the name of the server that failed?", gold: [quillon], facts: [server]}
      - {question: "How long did the outage last?", gold: [94 minutes], facts: [length]}
      - {question: "Which engineer leads the follow-up?", gold: [Maren Okonjo], facts: [owner]}
      - {question: "How much is the apology voucher worth?", gold: [35 dollars], facts: [voucher]}
      - {question: "What is the incident's ticket number?", gold: [INC-2786], facts: [ticket]}
