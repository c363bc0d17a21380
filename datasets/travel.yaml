format_version: 1
description: >-
  Five conversations about planning and rescuing trips. They are model-written fiction: the
  travellers, hotels, operators and bookings are invented, though most of the destinations are real.
scripts:
- id: travel_01
  domain: travel
  turns:
  - role: user
    content: >-
      I'm taking my mother to Japan for two weeks in November. She's 71, has wanted to go since she
      was a student, and has taught pottery for most of her life. I have flights into Tokyo and out
      of Osaka, a few bookings made in a late-night frenzy, and no actual plan. Help?
  - role: assistant
    content: >-
      What a good reason for a trip. Flying into one city and out of the other saves you doubling
      back, and November usually brings dry weather and autumn colour. For a potter, I would build
      the route around two or three kiln towns and let the famous sights fit in between. How is her
      walking, and does she prefer full days or slow ones?
  - role: user
    content: >-
      She'll say full and mean slow. She can do about five kilometres on the flat, but stairs bother
      her left knee and she needs a proper sit-down after lunch. She can also spend fifty minutes
      looking at a single bowl, so I'm not sure that distance is the limiting factor.
  - role: assistant
    content: >-
      Then plan one main thing a day and change hotels as little as you can. I would suggest four
      nights in Tokyo, five in Kyoto, three around Okayama and the last one in Osaka. Each base has
      a pottery town within reach: Mashiko, Shigaraki and Bizen respectively. Nearly all large
      stations have lifts, though they can be a long way from the exit you want, so allow extra
      time.
  - role: user
    content: >-
      She has a Hamada poster in her studio, so Mashiko is compulsory. Is it doable as a day trip? I
      looked at a map and it seemed to involve three trains and a certain amount of faith.
  - role: assistant
    content: >-
      It is doable, but allow up to three hours each way. There is usually a direct coach from
      Akihabara, which avoids the changes, or you can take the bullet train to Utsunomiya and
      continue by bus or taxi. Hamada's house and kilns are now a museum, with some slopes and
      uneven paths. Check its closing day, and put this trip on your third day, when the jet lag has
      eased.
  - role: user
    content: >-
      Coach it is. I should mention money before we get carried away. Our budget for buying pottery
      is 94,000 yen. She has been putting it aside in a teapot, and it's kept strictly apart from
      food and trains. I'm under orders to stop her when it's gone.
    facts: [{id: F1, text: "Our budget for buying pottery is 94,000 yen."}]
  - role: assistant
    content: >-
      That will buy a good number of everyday pieces or a few special ones. The danger is spending
      it all in the first town, so she might divide it into envelopes. Small studios often take only
      cash, and the machines in convenience stores and post offices generally accept foreign cards.
      Ask before picking up anything expensive, take off rings, and hold it low over the table with
      both hands.
  - role: user
    content: >-
      She'll turn every one over to look at the foot, she can't help it. How do we get it all home
      in one piece? I'm picturing myself hauling a suitcase of stoneware up a station staircase
      while she supervises.
  - role: assistant
    content: >-
      Use luggage forwarding. Hotel desks can send a case to your next hotel, usually arriving the
      following day, so you board the train with just a small bag. Tell them it contains ceramics,
      as there may be packing rules. For the flight, carry the best pieces in the cabin and box the
      rest in the middle of a hard case. Shops wrap very well, so resist opening things to admire
      them.
  - role: user
    content: >-
      That's a relief. What about the rail pass? My colleague Dev went in 2018 and says it's madness
      not to buy one, but the price I saw made me close the laptop.
  - role: assistant
    content: >-
      Dev was right at the time, but the national pass rose sharply in price in 2023. For a one-way
      route like yours, separate tickets will almost certainly cost less, and they let you use the
      fastest trains without a supplement. Get a rechargeable transit card each for local journeys.
      On the way to Kyoto, reserve seats on the right-hand side for a chance of seeing Mount Fuji.
  - role: user
    content: >-
      Noted, right-hand side. Kyoto was one of my frenzy bookings, luckily for the right number of
      nights. Our inn in Kyoto is called the Hanamizuki House. It has eight rooms and a little moss
      garden, and I chose it entirely on the strength of a photograph of the breakfast.
    facts: [{id: F2, text: "Our inn in Kyoto is called the Hanamizuki House."}]
  - role: assistant
    content: >-
      There are worse methods. Do write to them about her knee, though. Traditional inns often have
      steep stairs, futons on the floor and low tables, and getting up from the floor several times
      a day can be hard. Ask for a ground-floor room, and whether they have a raised bed or extra
      mattresses and a chair for meals. Small places are often very accommodating when they have
      notice.
  - role: user
    content: >-
      I hadn't thought about the floor at all. I'll email tonight. Is Kyoto going to be unbearably
      crowded? She hates being herded, and I've seen videos of that bamboo grove that look like a
      football match letting out.
  - role: assistant
    content: >-
      The famous places will be packed in leaf season, but the crowds are concentrated. Go early,
      take taxis instead of city buses, and skip the bamboo without guilt. She may be happiest at
      the house of Kawai Kanjiro, Hamada's friend, which still has its climbing kiln behind it. The
      Raku Museum is small and quiet, and the smaller temples at Daitoku-ji have verandas where you
      can sit and look at a garden for as long as you like.
  - role: user
    content: >-
      She is going to cry at that house, I can tell already. Food next. She eats fish but not meat,
      and she's suspicious of anything that wobbles. I eat everything. Will we manage without
      speaking Japanese?
  - role: assistant
    content: >-
      Eating fish makes it much easier, since fish stock is in almost everything. The things to
      watch are pork broth in ramen and small amounts of minced meat in dumplings and croquettes.
      Carry a card in Japanese that says what she can and cannot eat. Soba, tempura and grilled fish
      set meals are dependable, and department store food halls are excellent on evenings when you
      are both too tired for a restaurant.
  - role: user
    content: >-
      Perfect. Now the secret part, which she doesn't know about. Her birthday falls while we're in
      Okayama and I've arranged a private afternoon at a wheel. The potter giving her the private
      lesson is Noboru Takemori. His daughter answered my email and will come along to translate.
    facts: [{id: F3, text: "The potter giving her the private lesson is Noboru Takemori."}]
  - role: assistant
    content: >-
      That is a wonderful present. Let them know she is a teacher, and send a few photographs of her
      work, or she may be given the beginner's session. Bizen ware is unglazed and fired with wood
      for many days, and some kilns are lit only once or twice a year. Anything she makes could take
      months to arrive, so ask about overseas postage. Japanese wheels also commonly turn clockwise,
      which may amuse her.
  - role: user
    content: >-
      Oh, she'll be livid, in a happy way. Should we bring a gift? I thought about one of her own
      small jugs, but maybe that's like bringing a sandwich to a chef.
  - role: assistant
    content: >-
      I think a small jug would be received very warmly, as one maker's greeting to another. Add a
      box of biscuits from home that the family can share. Wrap both and offer them with two hands
      once the introductions are over. Your difficulty will be getting a jug out of her studio
      without explaining why, so you might suggest she packs a couple for anyone who is especially
      kind along the way.
  - role: user
    content: >-
      Sneaky, I like it. What else is there around Okayama for the other two days? I'd like at least
      one thing that isn't made of clay, for my own sake.
  - id: checkpoint
    role: assistant
    content: >-
      Korakuen is one of the great gardens of Japan, and it is mostly level, with wide lawns and
      places to stop for tea. Kurashiki is about a quarter of an hour away by train and has a canal
      lined with old storehouses and a fine collection of Western painting. I should warn you that
      it also has a folk craft museum full of pots. The art island of Naoshima is possible, but
      makes a long day.
  - role: user
    content: >-
      Garden and canal, and I'll wait outside the pots with a coffee. Practical stuff now. She takes
      tablets for her thyroid and her blood pressure. I've heard Japan is strict about medicines,
      and I don't want to begin the holiday in a side room at customs.
  - role: assistant
    content: >-
      Ordinary prescription medicines are generally allowed in quantities up to a month's supply,
      but check each ingredient against the health ministry's current guidance. Some cold remedies,
      strong painkillers and stimulants are restricted or banned. Keep everything in its labelled
      packet in her hand luggage, with a copy of the prescription. Her pharmacist can advise on
      timing the doses across the time change. Have you sorted out insurance that covers her
      existing conditions?
  - role: user
    content: >-
      Yes, and I declared everything including the knee, which took most of a lunch break. Our
      travel insurance policy number is KT-58213. I've written it inside the cover of her
      sketchbook, as that's the one object she would never leave on a train.
    facts: [{id: F4, text: "Our travel insurance policy number is KT-58213."}]
  - role: assistant
    content: >-
      Add the insurer's emergency line and your own mobile number beside it. It is worth agreeing
      what to do if you get separated, too. A good rule is that whoever is on the train gets off at
      the next stop and stays on the platform, and the other follows. If her phone can take a data
      plan, set it up at home and practise sharing her location.
  - role: user
    content: >-
      What should she pack? She feels the cold.
  - role: assistant
    content: >-
      Layers, because a sunny afternoon can be mild while the morning and evening are properly
      chilly. Temples and workshops are often unheated, and you walk their wooden floors without
      shoes, so thick socks will matter more than a heavy coat. Choose shoes she can slip on and off
      while standing, and consider a folding stick even if she never uses one at home. A small hand
      towel is useful, as many public washrooms have no dryer. Convenience stores sell stick-on heat
      packs, which go over a layer of clothing and should come off before bed. Most hotels have a
      coin laundry, so five days of clothes is plenty and leaves room in the case.
  - role: user
    content: >-
      Her phone is mostly a camera for glaze tests, but we'll try. For the last night I'd like to be
      lazy. We land back home on a Sunday and I'm at work on Monday, so I don't want a final sprint
      round Osaka.
  - role: assistant
    content: >-
      Stay near Namba, which has a direct train to Kansai Airport, and have the big cases sent ahead
      so that they are waiting for you. If she has any appetite left, the Museum of Oriental
      Ceramics has superb Chinese and Korean pieces and plenty of seats. Otherwise have an early
      dinner and spend the evening repacking. Weigh the bags at the hotel, where there is still time
      to move things around.
  - role: user
    content: >-
      I do slightly worry that we'll murder each other. We haven't spent two weeks together since I
      was seventeen, and that was a caravan in Wales which neither of us discusses. She narrates
      everything, and I go silent when I'm reading a map, which she takes personally.
  - role: assistant
    content: >-
      Her rest after lunch may save you both. Make it a standing arrangement that you go off alone
      for that hour or two, so it never has to be requested in the middle of a quarrel. Work out the
      next day's route in the evening, and you will spend less time frowning at a map while she
      talks.
  - role: user
    content: >-
      Good. There's one errand I nearly forgot, and I'd never be forgiven. My sister has asked us to
      bring back a tea called Asagiri Gold. She had it once at a friend's house and has talked about
      it ever since. She's minding the cat, so she has earned it.
    facts: [{id: F5, text: "My sister has asked us to bring back a tea called Asagiri Gold."}]
  - role: assistant
    content: >-
      Ask her for a photograph of the packet if the friend still has it, because a name in English
      letters can correspond to several different Japanese spellings. Show that at a department
      store tea counter and they will either find it or suggest something close. Buy it sealed and
      near the end of the trip. What about your arrival? That is the one gap I can still see.
  - role: user
    content: >-
      That's done, I decided we'd be too wrecked for trains after fourteen hours in the air. Our
      airport pickup is booked with a firm called Bluecrane Cars. They wait in the arrivals hall
      with a sign, which Mum has always wanted to have happen to her.
    facts: [{id: F6, text: "Our airport pickup is booked with a firm called Bluecrane Cars."}]
  - role: assistant
    content: >-
      Then make sure it is her name on the sign. Give them the flight number so they can follow any
      delay, and ask how long they will wait, as immigration can be slow. Completing the arrival
      forms online beforehand helps. Keep that first evening completely empty: a bath, a bowl of
      noodles near the hotel, and bed. She will probably be examining the bowl.
  probes:
  - {question: "What is the budget for buying pottery?", gold: ["94,000 yen", "94,000"], facts: [F1], category: amount}
  - {question: "What is the name of the inn in Kyoto?", gold: ["Hanamizuki House", "Hanamizuki"], facts: [F2], category: place, after: checkpoint}
  - {question: "Which potter will teach the private lesson?", gold: ["Noboru Takemori", "Takemori"], facts: [F3], category: name, after: checkpoint}
  - {question: "What is the travel insurance policy number?", gold: ["KT-58213", "58213"], facts: [F4], category: code}
  - {question: "What is the name of the tea that the user's sister wants?", gold: ["Asagiri Gold", "Asagiri"], facts: [F5], category: name}
  - {question: "Which firm will collect the travellers from the airport?", gold: ["Bluecrane Cars", "Bluecrane"], facts: [F6], category: name}
- id: travel_02
  domain: travel
  turns:
  - role: user
    content: >-
      Stuck at Frankfurt airport. Connection to Nairobi just cancelled, the queue at the desk is
      about three hundred people, and my brother gets married on Saturday. It's Wednesday night. I'm
      the best man and I have the rings. Phone is on 31 percent. What do I do first?
  - role: assistant
    content: >-
      Join the queue, and while you stand in it try the airline's app and phone line, since
      whichever answers first wins. Turn on low power mode. Don't accept a refund, because that ends
      their duty to get you there. With more than two days in hand you have a very good chance of
      making it. Is the whole journey on one ticket, and have they given a reason?
  - role: user
    content: >-
      One ticket, from Manchester. My booking reference is ZK4W9P. The captain came out and said it
      was a hydraulic fault and they couldn't get the part tonight. The app has helpfully rebooked
      me for Sunday.
    facts: [{id: F1, text: "My booking reference is ZK4W9P."}]
  - role: assistant
    content: >-
      Don't confirm that. For a cancellation at an EU airport you're entitled to rerouting at the
      earliest opportunity, which can include other airlines, along with meals and a hotel while you
      wait. Screenshot the cancellation notice and note what the captain said. Then search for
      flights as though you were buying a new ticket, and write down two or three with seats. Agents
      move much faster when you hand them a specific option.
  - role: user
    content: >-
      Looking. There's one via Amsterdam tomorrow morning that gets in Thursday night, one via Doha
      that lands Friday lunchtime, and one via Addis with a fifty-minute connection. Amsterdam shows
      four seats left.
  - role: assistant
    content: >-
      Ask for Amsterdam first and Doha second. I'd avoid the tight connection, especially with a
      bag. Say: "My flight was cancelled and Sunday is too late. Please reroute me on this flight,
      which has seats now." If the local phone line is jammed, try the airline's number in another
      country where it's daytime, using the airport wifi. Is Nairobi the final stop, or is there
      further to go?
  - role: user
    content: >-
      Further, about three hours by road, up past Naivasha. The wedding is at a farm called Kiboko
      Ridge. I was meant to go up tomorrow in a minibus with all the cousins. On hold to the
      Canadian number now, listening to a pan flute.
    facts: [{id: F2, text: "The wedding is at a farm called Kiboko Ridge."}]
  - role: assistant
    content: >-
      Then plan to sleep in Nairobi tomorrow and drive up on Friday in daylight, as that road is
      best avoided after dark. Ask someone in the family, other than the groom, to find you a driver
      they know. While the pan flute plays, tell me what is in your checked bag. And please confirm
      that the rings are not.
  - role: user
    content: >-
      Rings are in my inside pocket and I touch them every forty seconds. The suit is in the hold,
      though. So are my shoes and a present from our gran. My checked bag has the tag number 730518.
      It's a green hard case with a dent in it.
    facts: [{id: F3, text: "My checked bag has the tag number 730518."}]
  - role: assistant
    content: >-
      Photograph the receipt. When you change airlines, the bag is the thing most likely to go
      astray, because it has to be found and retagged. Ask the agent whether you can collect it
      tonight and check it in yourself tomorrow. It may mean a long wait in the baggage hall, but
      you could then move the suit into your hand luggage. If they won't release it, get them to
      attach the tag to the new booking, and ask again at each gate whether it shows as loaded. Can
      you enter Germany without a visa? You'll need to for both the baggage hall and the hotel.
  - role: user
    content: >-
      British passport, so yes. HANG ON someone's answered.
  - role: assistant
    content: >-
      Go. Give the reference, then the flight you want. Before hanging up, ask for the new ticket
      number and the other airline's own booking code, and check that your return flights are still
      there. A reservation without a reissued ticket can look fine in the app and then fail at
      check-in, so stay on the line until the email arrives.
  - role: user
    content: >-
      Got Amsterdam!! Email's here, ticket number and everything, return intact. She was brilliant,
      and I want to write in and say so. The phone agent who rebooked me was called Marguerite Osei.
      She couldn't do anything about the hotel or the bag, says that's the airport's job.
    facts: [{id: F4, text: "The phone agent who rebooked me was called Marguerite Osei."}]
  - role: assistant
    content: >-
      Well done, that was the hard part. Check in with the new airline right away to prove that the
      ticket works. Then look in the original app for a hotel voucher, as they're often issued
      automatically. If there isn't one, ask a member of staff walking the queue whether you may
      book your own and claim it back, and note the answer. Keep it moderate and close to the
      terminal.
  - role: user
    content: >-
      Checked in, middle seat, don't care. Man in a tabard says they've run out of rooms and to book
      our own and keep receipts. Found one a short walk away. My hotel room for tonight costs 167
      euros. Is that moderate? The only other one was a suite.
    facts: [{id: F5, text: "My hotel room for tonight costs 167 euros."}]
  - role: assistant
    content: >-
      On a night like this, yes. Screenshot the search results to show what was available, and get
      an itemised invoice in your name when you leave. A reasonable dinner and breakfast are
      claimable too, though alcohol generally isn't. You can leave the queue now. Go through
      passport control to the baggage service desk, and find a socket as soon as you get there.
  - role: user
    content: >-
      Leaving the queue felt amazing. Told the couple behind me about the Canadian number and they
      looked at me like I was a wizard. Now sitting on the floor by carousel 14, plugged in. They
      say the bag will be one to three hours. Am I owed actual money for all this, by the way?
  - role: assistant
    content: >-
      Quite possibly. Ordinary technical faults don't usually count as extraordinary circumstances,
      and on a journey of this length the standard compensation for arriving more than four hours
      late is 600 euros, in addition to your expenses. Claim directly on the airline's website after
      the wedding, and check the rules in force when you do. You don't need a claims company. Be
      wary of accepting a travel voucher in the meantime if it says that it's in full settlement.
  - role: user
    content: >-
      That would cover the stag do. What about my Kenyan travel authorisation? It's approved, but it
      has the old flight number on it and I'm now arriving on a different airline, most of a day
      later.
  - role: assistant
    content: >-
      An authorisation is normally valid for a period, so a short delay shouldn't matter, but check
      the dates on the document itself and see whether the official portal lets you update the
      flight. Save a copy offline and ask the hotel to print it, along with the cancellation notice.
      It's also a point in favour of Amsterdam that the route doesn't pass through a yellow fever
      country, so you avoid any question about certificates.
  - role: user
    content: >-
      Dates are fine. Haven't told my brother yet. Callum's a worrier, he's been tracking the
      weather since March. Do I tell him or just turn up?
  - role: assistant
    content: >-
      Tell him, since he'll notice when the minibus arrives without you, but put the solution first.
      Something like: "All fine, rings are safe. Flight was cancelled, I'm confirmed on another and
      will be with you Friday by lunch. Nothing for you to do." Send the full details to whichever
      relative is the most practical and let them handle the questions.
  - role: user
    content: >-
      Sent. He's replied with a thumbs up and then "which pocket". The bride's aunt has taken over,
      she runs a school and had it sorted in about four minutes. I've got a bed at her friend's in
      Nairobi and a car at seven on Friday.
  - id: checkpoint
    role: assistant
    content: >-
      Every wedding needs that aunt. Get the address and the friend's phone number saved offline,
      and ask whether somebody is meeting you or you should take a taxi. Agree the fare for Friday
      in advance. You can get shillings from a cash machine in arrivals, and setting up an eSIM
      tonight will mean that your phone works as soon as you land.
  - role: user
    content: >-
      Say the bag doesn't come out. What's the plan? I can't be best man in joggers and a T-shirt
      that says Stockport Half Marathon.
  - role: assistant
    content: >-
      Set yourself a cutoff, say one in the morning, after which you file a report, get its
      reference and go to bed. Give them your new flights. If the case isn't in Nairobi, report it
      again there before leaving the hall. Meanwhile, send your measurements and a photo of the suit
      to the aunt, who I suspect could produce one by Friday. Reasonable replacement clothing can be
      claimed from the airline, and with a wedding invitation as evidence, a suit is reasonable.
  - role: user
    content: >-
      She probably has one in her handbag. Since I've got hours to kill on this floor, I may as well
      admit that I haven't finished the speech. I was going to do it on the plane. I have one story
      and no ending.
  - role: assistant
    content: >-
      One good story is enough for five minutes. Thank the hosts, tell the story, say what it shows
      about him, say what you've seen change since he met her, and raise the glass. With two
      families from different countries, leave out anything that depends on slang or on knowing his
      old girlfriends. You've also just been handed an opening line about how far the rings have
      travelled. What's the story?
  - role: user
    content: >-
      When he was nine he ran a rescue hospital for snails in the garage, with charts. He stayed up
      all night with one that had a cracked shell. The snail he nursed all night was named Admiral
      Biscuit. It lived, or at any rate it left.
    facts: [{id: F6, text: "The snail he nursed all night was named Admiral Biscuit."}]
  - role: assistant
    content: >-
      That's perfect, and "it lived, or at any rate it left" should go in exactly as it is. It gives
      you the ending too. You've spent years teasing him for worrying, and the story shows that his
      worrying is just how he looks after things. Then turn to the bride and tell her she has
      someone who will always sit up all night with the charts. Keep that part short so you can get
      through it.
  - role: user
    content: >-
      Hang on, something dodgy. I had a moan at the airline on social media earlier and now
      "customer care" has messaged me asking for my phone number and card details so they can send
      the compensation tonight. It's got the logo and everything. That's a scam, isn't it?
  - role: assistant
    content: >-
      Yes. Fake accounts watch for exactly that kind of complaint. Don't reply or follow any link,
      and report it. Check that your post doesn't show a boarding pass or your reference, because
      that and a surname can be enough for someone to alter a booking, and delete it if it does.
      Deal with the airline only through its own app or website.
  - role: user
    content: >-
      Great, now I'm welling up next to a luggage carousel. Wanjiru's a vet, as well, so it actually
      works. I should say something in Swahili, shouldn't I? Or is that cringe?
  - role: assistant
    content: >-
      One line, said with care, will be warmly received. Ask the aunt which language the family
      would most like to hear, as it may be Kikuyu, and have her send a voice note that you can
      practise with on the plane. Ask her as well whom you should acknowledge first and how to
      address them. Getting the elders' names right will count for more than any joke.
  - role: user
    content: >-
      THE BAG. It just came out all by itself on the wrong carousel. I hugged it. Suit is present
      and only slightly folded.
  - role: assistant
    content: >-
      Excellent. Tell the desk that you have it, so that nobody goes on looking or marks it for
      forwarding, and pull off the old tag once you're outside, keeping it for your claim. At the
      hotel, hang the suit in the bathroom while you shower. Tomorrow it travels in the cabin with
      the shoes and a shirt, even if that means checking everything else.
  - role: user
    content: >-
      Walking to the hotel now. Flight's at 6:55. What time do I need to be back here? Please say
      six.
  - role: assistant
    content: >-
      Ten to five, I'm afraid. You have a bag to drop, a different airline that may use a different
      terminal, and a reissued ticket that might need a human to look at it. Set two alarms and ask
      for a wake-up call. Leave the rings in the jacket and don't put them in the room safe, which
      is where things get forgotten at that hour. At security, zip them inside your bag instead of
      leaving them loose in a tray.
  probes:
  - {question: "What is the user's booking reference?", gold: ["ZK4W9P"], facts: [F1], category: code}
  - {question: "What is the name of the farm where the wedding takes place?", gold: ["Kiboko Ridge", "Kiboko"], facts: [F2], category: place, after: checkpoint}
  - {question: "What is the tag number of the checked bag?", gold: ["730518"], facts: [F3], category: code}
  - {question: "Which phone agent rebooked the user?", gold: ["Marguerite Osei", "Marguerite", "Osei"], facts: [F4], category: name}
  - {question: "How much does the user's hotel room cost for the night?", gold: ["167 euros", "167"], facts: [F5], category: amount, after: checkpoint}
  - {question: "What was the name of the snail that was nursed all night?", gold: ["Admiral Biscuit"], facts: [F6], category: name}
- id: travel_03
  domain: travel
  turns:
  - role: user
    content: >-
      I direct an amateur choir in Minnesota and, in a moment of weakness after a good concert, I
      promised them a tour of Estonia and Latvia. Our choir is called the Northfold Singers.
      Thirty-four people have signed up, ages 22 to 81. It's next June, nine nights. I have never
      organized anything larger than a potluck.
    facts: [{id: F1, text: "Our choir is called the Northfold Singers."}]
  - role: assistant
    content: >-
      You've picked two countries where choral singing is close to a national religion, so you
      should find good audiences and willing partners. A tour has four moving parts: concerts,
      transport, beds and money. Concerts come first, since they fix the route. Do you have any
      contacts there, and are you thinking of using a tour company or doing it yourselves?
  - role: user
    content: >-
      We got a quote from a tour company and several altos had to sit down. So, ourselves. I have
      one contact, from a conducting workshop in 2019, who runs a community choir in Tartu and has
      said "you must come" in every Christmas card since.
  - role: assistant
    content: >-
      Take her at her word. A shared concert with a local choir is the best kind, because they bring
      the venue, the audience and usually a party afterward. Ask whether she can introduce you to a
      colleague in Riga as well. I'd suggest three nights each in Tallinn, Tartu and Riga, with
      three full concerts at most. Check your dates against midsummer, around June 23 and 24, when
      the cities empty and nobody will come to hear you.
  - role: user
    content: >-
      We'd be home by the 18th, so that's safe. I wrote to her last week, actually, and she answered
      in eleven minutes with a date and a church. The conductor hosting us in Tartu is Maarika
      Lepasaar. She wants us to do two pieces together, one of theirs and one of ours.
    facts: [{id: F2, text: "The conductor hosting us in Tartu is Maarika Lepasaar."}]
  - role: assistant
    content: >-
      Wonderful. Ask her for a slow recording of the words, and start on them in the fall, as
      Estonian vowels take a while to settle. For your own program, bring music they can't hear at
      home, such as shape-note tunes, spirituals and something by a living composer from your state.
      Keep it unaccompanied if you can, so that you're never at the mercy of an unknown piano. How
      is the balance among those who signed up?
  - role: user
    content: >-
      Fourteen sopranos, twelve altos, five basses and three tenors, one of whom is Linda. If a
      tenor gets a cold we're a women's chorus with a drone.
  - role: assistant
    content: >-
      Then choose nothing that divides the tenors, and prepare a couple of upper-voice pieces that
      can be dropped in at short notice. Now for flights. Ask the airlines' group desks for a fare
      into Tallinn and home from Riga. Group contracts aren't always cheaper, but they let you hold
      seats with a deposit and supply names later. Look for three dates in the contract: when you
      can release seats without penalty, when names are due, and when the balance is due. Some
      people will want to use miles or stay on afterward. Let them book their own, with the firm
      rule that the tour begins at the first hotel and getting there is their responsibility.
  - role: user
    content: >-
      That rule is going in bold. On the ground I assume we need a bus. A bass who used to be in
      trucking has been collecting quotes and enjoying himself enormously. The coach company we
      chose is Rannaline Reisid. They'll give us a 49-seater with the same driver throughout.
    facts: [{id: F3, text: "The coach company we chose is Rannaline Reisid."}]
  - role: assistant
    content: >-
      Good, the spare seats will be welcome. Confirm whether the price includes tolls, parking and
      the driver's room and meals. Send them your schedule early, because European drivers have
      strict limits on their hours, and a late concert can rule out an early start the next morning.
      Also ask how close a coach can get to each hotel. The old towns restrict vehicles, and you
      don't want people dragging suitcases over half a mile of cobbles.
  - role: user
    content: >-
      No, we have two new knees and a walker. Which brings me to money. I've added up what I know so
      far and I keep getting a different answer. How do I set a price when I don't know who'll drop
      out?
  - role: assistant
    content: >-
      Separate the costs that are per person, like beds and meals, from those that are fixed, like
      the coach, venue fees and printing. Divide the fixed ones by a pessimistic head count, perhaps
      twenty-eight. Then add about eight percent for exchange rates and surprises. It's much more
      pleasant to refund a surplus than to ask for more. Schedule members' payments so that you
      always have their money before you owe it to a supplier.
  - role: user
    content: >-
      Our treasurer will like you. She has already opened a separate account and set the first
      installment. Each singer must pay a deposit of 385 dollars. What do I say when someone wants
      it back in March because their daughter's having a baby? Because someone will.
  - role: assistant
    content: >-
      You point, with real sympathy, to the page they signed. Write a short policy now, saying that
      people get back whatever the choir hasn't already committed on their behalf, or more if a
      replacement takes the place. Require travel medical insurance, and recommend cancellation
      cover bought soon after the first payment. Older members should know that Medicare generally
      doesn't pay abroad. Ask the choir's own insurer whether its liability policy applies overseas,
      too.
  - role: user
    content: >-
      There are three or four younger ones who I know can't afford it and are pretending they have
      to work. I hate that. One of them is a third of my tenors.
  - role: assistant
    content: >-
      Set up an assistance fund with a confidential application that goes to just one or two people.
      Add a line to the payment form inviting others to contribute, and you may be surprised. Have
      donations go to the fund in general, since gifts earmarked for a particular person can cause
      tax problems for a nonprofit. Then speak to each of them privately, and say that the choir
      needs their voice, which is true.
  - role: user
    content: >-
      We did have one fundraiser already, and it went better than it had any right to. Our pie
      auction raised 4,720 dollars for the tour. Two retired dentists got into a bidding war over a
      rhubarb custard. I'll ask the board to put all of it toward that.
    facts: [{id: F4, text: "Our pie auction raised 4,720 dollars for the tour."}]
  - role: assistant
    content: >-
      Invite both dentists to everything from now on. For hotels, ask for group rates with
      breakfast, an elevator and a room where you can rehearse for an hour. Specify twin rooms with
      two separate beds, because a double in Europe may be one mattress with two duvets. Charge the
      true extra cost for singles. Let people choose their own roommates, and ask the unmatched ones
      about snoring and bedtimes.
  - role: user
    content: >-
      I know things about these people's sleep that no conductor should. How full should the days
      be? My draft has a walking tour every morning, a museum every afternoon and a concert or
      dinner every night.
  - role: assistant
    content: >-
      That draft will give you a hoarse, cross choir by day four. Don't sing in public for the first
      two days after the flight. On concert days, plan nothing after lunch except a sound check, a
      rest and an early meal. Make most sightseeing optional, and leave one day entirely free.
      Remember that a group this size needs a quarter of an hour just to get off a bus, and that in
      June it's light until very late, so tell everyone to pack an eye mask.
  - role: user
    content: >-
      Deleting museums as we speak. What about feeding everybody? I have two celiacs, five
      vegetarians and a man who doesn't eat anything that has touched a mushroom.
  - id: checkpoint
    role: assistant
    content: >-
      He has chosen an interesting region. Book group meals only for the first night, the last night
      and concert days, with a set menu and the dietary list sent ahead. Find out whether his is an
      allergy or a dislike, and give anyone with a medical need a card in both languages. The rest
      of the time, let people scatter in small groups. They'll eat better, and you'll get an hour
      off.
  - role: user
    content: >-
      An hour off sounds implausible. I'm already getting texts at midnight about whether they'll
      need an adapter. How do I stop being the help desk?
  - role: assistant
    content: >-
      Appoint a tour manager who isn't you, because on concert days you need to think about music.
      Then divide the choir into groups of five or six, each with a captain who answers small
      questions and counts heads. Roll call becomes six people saying "all here". Put everything
      else in one booklet, printed as well as online, and answer every text with a page number.
  - role: user
    content: >-
      I have a retired middle school principal in the second altos who was born for this. What about
      documents? I'm fairly sure a few of them haven't left the country since you could go to Canada
      with a smile.
  - role: assistant
    content: >-
      Have her look at every passport in person this fall. They need to be valid for at least three
      months after you leave Europe, and six is a safer rule. Names on tickets must match exactly,
      so watch for anyone known all their life by a middle name. Check the official EU site for
      whether an online travel authorization is required by then, and ask quietly whether anyone
      holds a passport from another country. Everyone should carry theirs on the day you cross into
      Latvia.
  - role: user
    content: >-
      Good thought, our accompanist is Brazilian. Now, Tallinn is where I have no friends. I wrote
      to six churches and one answered. Our Tallinn concert will be in the Chapel of Saint Orsolya.
      It holds about 120, and I'm afraid we'll be singing to the caretaker.
    facts: [{id: F5, text: "Our Tallinn concert will be in the Chapel of Saint Orsolya."}]
  - role: assistant
    content: >-
      Make it free, early in the evening and under an hour. Ask to be included in the venue's own
      listings, and send a notice to the tourist office and the American embassy. The most effective
      advertisement is the choir itself, so if the city permits it, sing two pieces outdoors that
      afternoon while somebody hands out cards. Ask who deals with performing rights, and whether
      there's a room with a lock where you can leave bags.
  - role: user
    content: >-
      Should there be a printed program? At home we do eight pages with advertisements for the
      funeral parlor. And do I talk between pieces? I usually do, at some length, I'm told. I don't
      know how much English to expect, or whether my jokes will survive the trip.
  - role: assistant
    content: >-
      One folded sheet is plenty, with a sentence about each piece, translated by a native speaker
      and printed over there. Many listeners will understand English, especially younger ones, but
      keep the talking to a greeting in their language and one or two short introductions. A title
      helps on posters. I would title the concert program Prairie Vespers. Don't be alarmed if the
      audience seems very still and serious, as that is how they listen, and have an encore ready
      for when they start clapping in unison.
    facts: [{id: F6, text: "I would title the concert program Prairie Vespers."}]
  - role: user
    content: >-
      We can do that, they'll sing at a gas station if nobody stops them. What do we bring for our
      hosts? I was thinking wild rice, but then I pictured explaining thirty pounds of it to
      customs.
  - role: assistant
    content: >-
      A few sealed retail packets should be fine, though check the current rules. The gift a choir
      values most is music, so consider a set of properly purchased scores of the piece you'll sing
      together, signed by all of you. Buy flowers locally for the conductor, as they're an important
      part of concerts there. And be ready for the party, where they will sing from memory for hours
      and then look expectantly at you. Have three songs that need no folders.
  - role: user
    content: >-
      We have one, and it's the Minnesota Rouser. I'll work on it. What if somebody ends up in the
      hospital? I lie awake on that one.
  - role: assistant
    content: >-
      Decide beforehand who would stay behind with them, and make it someone other than you or the
      tour manager. Have each traveler carry a sealed envelope listing medications, insurance and a
      contact at home. The emergency number is 112 in both countries. Medicines and concert clothes
      go in carry-on bags. Far more likely than a hospital is a cold going around the bus, so bring
      masks and make it honorable to sit out a concert.
  - role: user
    content: >-
      All right. I have a rehearsal in an hour and they're going to ask what's happening. What do I
      tell them?
  - role: assistant
    content: >-
      Tell them the three cities, that a choir is already waiting to sing with them, and that they
      should go home and look at the expiration date in their passports. Promise a price and a
      written policy by a particular rehearsal, and take no questions about adapters. Then hand out
      the Estonian piece, because nothing will make it feel real faster than being bad at it
      together.
  probes:
  - {question: "What is the name of the user's choir?", gold: ["Northfold Singers", "Northfold"], facts: [F1], category: name}
  - {question: "Which conductor is hosting the choir in Tartu?", gold: ["Maarika Lepasaar", "Lepasaar", "Maarika"], facts: [F2], category: name, after: checkpoint}
  - {question: "Which coach company did the choir choose?", gold: ["Rannaline Reisid", "Rannaline"], facts: [F3], category: name}
  - {question: "How much money did the pie auction bring in?", gold: ["4,720 dollars", "4,720"], facts: [F4], category: amount, after: checkpoint}
  - {question: "In which chapel will the Tallinn concert take place?", gold: ["Saint Orsolya", "Orsolya"], facts: [F5], category: place}
  - {question: "What title did the assistant suggest for the concert program?", gold: ["Prairie Vespers"], facts: [F6], category: name}
- id: travel_04
  domain: travel
  turns:
  - role: user
    content: >-
      I want to cycle the Carretera Austral in Chile, alone, starting in January. I've got five
      weeks between jobs. I commute by bike and have done a few weekends with a tent in the
      Netherlands, where I live, so my experience of hills is mainly bridges. Tell me honestly
      whether this is stupid.
  - role: assistant
    content: >-
      It isn't stupid. It's a popular first big tour, and in January you'll meet other cyclists most
      days. It is hard, though: about 1,240 kilometres, with constant short steep climbs, long
      stretches of loose gravel in the south, and rain that can last for days. Five weeks is enough
      if you're willing to take a bus when necessary. What bike do you have, and how far do you ride
      on a comfortable day?
  - role: user
    content: >-
      Ninety, flat, with a stop for apple pie. The bike is an old steel mountain bike from the
      nineties that I bought from a neighbour and rebuilt. My bike is a model called the Torvald
      Ranger. It has rim brakes, 26-inch wheels and a triple chainring, and it weighs about as much
      as a calf.
    facts: [{id: F1, text: "My bike is a model called the Torvald Ranger."}]
  - role: assistant
    content: >-
      That's close to ideal, with low gears and parts that any village workshop will recognise. Fit
      the widest tough tyres that clear the frame, and have the rims checked for wear, because wet
      grit grinds them down. Take several sets of brake pads. For planning, halve your Dutch
      distance on gravel. An average of fifty kilometres gives you twenty-five riding days, which
      leaves ten for rest, weather and getting home.
  - role: user
    content: >-
      Fifty sounds humiliating but I believe you. How do I train for hills without any? The highest
      point near me is a landfill with a bench on it.
  - role: assistant
    content: >-
      Ride up to the bench ten times with full panniers. Headwinds are good training too, and you
      have plenty of those. What matters most is riding on consecutive days, so that you discover
      problems with your saddle, hands or knees while you can still fix them. Try to spend one long
      weekend in the Ardennes with all your gear, preferably in bad weather. Seek out some steep
      forest tracks there and practise going down them, since descending on loose stones with a
      loaded bike is the skill you're missing, and falls are a likelier end to the trip than
      tiredness. Practise pushing as well. Everybody pushes sometimes.
  - role: user
    content: >-
      Ardennes in November, that should be miserable enough. I've booked the flight to Puerto Montt
      and the first two nights, to put the bike together. My hostel in Puerto Montt is Casa Pelluco
      Azul. The owner says I can leave the cardboard box there, but I'm not sure I'm coming back
      that way.
    facts: [{id: F2, text: "My hostel in Puerto Montt is Casa Pelluco Azul."}]
  - role: assistant
    content: >-
      Let's settle that, because the road ends at Villa O'Higgins and there's no quick way out. You
      can return north by a series of infrequent buses to the airport near Coyhaique, or continue
      into Argentina by two lake boats with a rough trail between them, where you push and carry the
      bike for several kilometres. The second is memorable and ends near El Chaltén, but the boats
      can be held up by wind for days.
  - role: user
    content: >-
      Obviously I want the one where I carry the bike through a forest. So I'd fly home from El
      Calafate. I can't be late, though. My new job starts on 24 February. I'll be a hydrologist for
      a water board, and they've already sent me a mug.
    facts: [{id: F3, text: "My new job starts on 24 February."}]
  - role: assistant
    content: >-
      Then aim to reach the end of the road a full week before your flight, buy a changeable ticket,
      and choose a date on which you'll turn back or take a bus if you're behind. Check that the
      border crossing and both boats are operating this season. Keep the slip you're given on
      entering Chile, as you may need it to leave. There are also ferries in the northern section,
      and the long one from Hornopirén is worth reserving.
  - role: user
    content: >-
      Noted. Gear question: my tent is a festival tent that has been fine in Zeeland. My sleeping
      bag says comfort 8 degrees. I suspect you're going to make me spend money.
  - role: assistant
    content: >-
      On those two things, yes. You want a tent with a full flysheet and proper guy lines that can
      stand up to strong wind, and a bag comfortable around freezing. Add a real rain jacket,
      waterproof gloves and one set of warm clothes that never leaves its dry bag except to be slept
      in. Being wet at eight degrees with a wind is how people get hypothermia in summer.
      Second-hand is fine for all of it.
  - role: user
    content: >-
      A colleague has offered me her tent, the tunnel kind, which survived Iceland. The colleague
      lending me the tent is Saskia Veldhoven. Her only condition is that I send a photo of it
      somewhere dramatic every week, as if it were a child on an exchange.
    facts: [{id: F4, text: "The colleague lending me the tent is Saskia Veldhoven."}]
  - role: assistant
    content: >-
      It will have no shortage of backdrops. Pitch it a few times at home, once in the dark, and
      scrub the pegs and groundsheet before you fly, along with your tyres. Chile has strict
      agricultural inspection, so declare any food you're carrying. You can't fly with gas, but
      screw-on canisters are sold in the larger towns. Take the fire rules seriously, and use the
      stove only where it's allowed.
  - role: user
    content: >-
      What's food like along the way? I'm vegetarian, and my Spanish is 140 days of an owl shouting
      at me. I can say that the turtle drinks milk.
  - role: assistant
    content: >-
      You'll mostly cook. Village shops have oats, pasta, lentils, eggs, cheese and bread, with
      vegetables depending on when the truck came. Carry two days of food in the north and four for
      the last stretch. Water is plentiful, but filter it, as there's livestock. For Spanish, drop
      the turtle and learn to ask for a place to camp, when the boat leaves, and whether somebody
      can take you and a bicycle. Chileans speak fast, and are generally very patient.
  - role: user
    content: >-
      Can I pay by card? I haven't touched cash since about 2019. I've worked out what I can afford,
      leaving aside flights and boats. My daily budget on the road is 27,000 pesos. I'm hoping that
      allows a real bed about once a week.
    facts: [{id: F5, text: "My daily budget on the road is 27,000 pesos."}]
  - role: assistant
    content: >-
      It should, if you camp and cook on the other days, though prices rise as you go south. Many
      shops take cards, but campsites, rooms in family homes and small buses often don't, and cash
      machines are scarce and sometimes refuse foreign cards. Stock up in Coyhaique for everything
      beyond it. Bring two cards, keep them in different bags, and hold a separate reserve for the
      day when you need to pay a pickup driver.
  - role: user
    content: >-
      Now the question my mother asks daily. Is it safe for a woman on her own?
  - id: checkpoint
    role: assistant
    content: >-
      Many women ride it alone, and the region has little violent crime. Use your usual judgment,
      camp either at a site or well out of view, and don't post your location live. The bigger risks
      are traffic, falls and cold. Drivers can't see you in a dust cloud, so use a mirror and a
      bright rear light. Phone coverage disappears between villages, which makes a satellite
      messenger worthwhile. Keep it on your body, since you and the bike may not land in the same
      place.
  - role: user
    content: >-
      I can rent one. If I promise to message every night, though, and then forget once, she'll have
      the Chilean navy out.
  - role: assistant
    content: >-
      So agree in writing what silence means. For example, you'll normally send a preset message
      each evening, one missed night means nothing, and after two she contacts your last lodging and
      then the police. Explain that trees and steep valleys can delay messages, and that you have an
      SOS button for real trouble. You might make a calmer person the official contact. Check that
      your insurance covers cycle touring and evacuation.
  - role: user
    content: >-
      My brother Joost, then, who wouldn't notice for a month. Between them they average out. What's
      going to break on the bike? I can fix a puncture and adjust gears, and I've once replaced a
      chain while crying.
  - role: assistant
    content: >-
      The corrugated gravel shakes things loose, so the classic failure is a rack bolt. Use thread
      locker, check the bolts every couple of days, and carry spares. Beyond that, take two tubes, a
      tyre patch, quick links, one brake and one gear cable, a few spokes of the right lengths,
      chain oil, cable ties and a hose clamp. Ask a shop to show you how to replace a spoke. Letting
      some air out of the tyres on gravel will spare both the bike and your wrists.
  - role: user
    content: >-
      And navigation and charging? I was looking at dynamo hubs and solar panels and a special bike
      computer, and the basket had reached 500 euros before I came to my senses. I also want to read
      in the tent, since I assume there will be whole days of lying there listening to rain.
  - role: assistant
    content: >-
      Empty the basket. There is essentially one road, so an offline map on your phone is enough,
      with a paper one for planning and for pointing at. A large power bank will last between
      villages if the phone stays in flight mode, and you can recharge whenever you pay for a
      campsite. It has to fly in your hand luggage. Take an e-reader, keep everything in a dry bag,
      and never plug in a wet cable.
  - role: user
    content: >-
      There's a repair café near me that will teach me. I read something about giant flies. Please
      tell me that was exaggerated.
  - role: assistant
    content: >-
      I wish I could. Horseflies are at their worst in January in the northern part, and they fly at
      just the speed of a cyclist going uphill. They prefer dark colours, so wear pale, loose long
      sleeves. They're slow and harmless apart from the bite. A more serious matter is hantavirus,
      carried by wild mice: avoid sleeping in closed, abandoned buildings, seal your food, and see a
      doctor promptly about any fever, even weeks after you're home. A travel clinic can go over
      that and your vaccinations.
  - role: user
    content: >-
      Everything I own is black. Fine. What shouldn't I miss? I don't want to stare at my front
      wheel for five weeks. Professionally I'm very excited about the rivers.
  - role: assistant
    content: >-
      Then you'll want an hour at the confluence of the Baker and the Neff, where turquoise water
      meets grey glacial melt and the two run side by side. Take a half day for the hanging glacier
      in Queulat, and an early boat to the marble caves before the wind gets up. Caleta Tortel, a
      village of boardwalks, is worth the detour. If you have to skip something by bus, choose the
      busier paved stretch around Coyhaique.
  - role: user
    content: >-
      I've just looked up that confluence and made a noise in the office. Is taking the bus
      cheating, though? I know myself, I'll ride on with a broken leg so that I can say I did all of
      it.
  - role: assistant
    content: >-
      Decide now what the trip is for, and write it inside your notebook. If it's to see Patagonia
      by bicycle, a bus through two days of sleet serves that purpose. Set a few rules while you're
      warm and rational: stop for pain that changes how you pedal, for shivering that doesn't ease,
      or for wind that pushes you across the road. And never make the decision to give up altogether
      until you've eaten and slept.
  - role: user
    content: >-
      That's going on the top tube. I'm also bringing one completely useless thing, on principle. My
      mascot for the trip is a knitted puffin. My grandmother made it and it's going on the
      handlebars, where it will be soaked for five weeks.
    facts: [{id: F6, text: "My mascot for the trip is a knitted puffin."}]
  - role: assistant
    content: >-
      Every packing list should have exactly one such item. Tie it on in two places, given what we
      said about bolts. It will probably start more conversations than your Spanish does. When
      everything else is assembled, weigh it, and if it comes to much more than eighteen kilos
      before food and water, lay it all out on the floor and remove some clothes.
  - role: user
    content: >-
      So, not stupid. I'm going to tell my mother that a computer said so. What do I do this week?
  - role: assistant
    content: >-
      Take the bike in to have the rims and wheels checked, because that's the one thing that might
      need ordering. Reserve its place on each of your flights, including the domestic legs, and
      write to the boat operator at the southern end about this season's timetable. Then on
      Saturday, fill the panniers with books and go and introduce yourself to that landfill.
  probes:
  - {question: "What model is the user's bike?", gold: ["Torvald Ranger", "Torvald"], facts: [F1], category: name, after: checkpoint}
  - {question: "What is the name of the user's hostel in Puerto Montt?", gold: ["Casa Pelluco Azul", "Pelluco Azul"], facts: [F2], category: place}
  - {question: "On what date does the user's new job begin?", gold: ["24 February", "February 24"], facts: [F3], category: date}
  - {question: "Which colleague is lending the user a tent?", gold: ["Saskia Veldhoven", "Saskia", "Veldhoven"], facts: [F4], category: name}
  - {question: "What is the user's daily budget on the road?", gold: ["27,000 pesos", "27,000"], facts: [F5], category: amount, after: checkpoint}
  - {question: "What is the user's mascot for the trip?", gold: ["knitted puffin", "puffin"], facts: [F6], category: object}
- id: travel_05
  domain: travel
  turns:
  - role: user
    content: >-
      My wife and I want to take our two kids from London to Sicily by train at Easter. Partly for
      the climate, partly because our eight-year-old has learned that the train goes ON A BOAT and
      has talked of nothing else since. The other one is thirteen and has not spoken since about
      June. Is this feasible in a fortnight?
  - role: assistant
    content: >-
      Very much so, and your eight-year-old is right: the carriages are rolled onto a ferry to cross
      the Strait of Messina. A comfortable version takes three days each way, with a night in Paris
      or Turin and a sleeper down the length of Italy. That leaves about a week on the island. Would
      you want to come back the same way, or vary it?
  - role: user
    content: >-
      Vary it if we can. I think the magic may wear off by the second time through Calabria. We're
      not rich, but we've been saving for this one, and we'd rather spend on the journey than on
      fancy hotels.
  - role: assistant
    content: >-
      Then go out through Paris, Turin and Rome, picking up the sleeper there, and return by
      overnight ferry from Palermo to Genoa or Naples, continuing home through Switzerland. You get
      two different crossings of the Alps and a night on a ship. Check for engineering works before
      fixing anything, as the Alpine lines have had long closures and holiday weekends are a
      favourite time for them. The route also means you needn't backtrack across Sicily.
  - role: user
    content: >-
      Oh, that's good. Passes or tickets? I started a spreadsheet and it has become a second job.
      Buying everything separately, with the cheapest fares that can't be changed, I did get to a
      total. The separate train tickets would cost 1,386 pounds. Passes look about the same until
      you add reservations, and then I lose the thread.
    facts: [{id: F1, text: "The separate train tickets would cost 1,386 pounds."}]
  - role: assistant
    content: >-
      Add three things to the pass column: the Channel Tunnel reservation, the fees for French and
      Italian high-speed trains, and the sleeper berths. Your younger child should get a free pass
      but still pays for reservations, and the elder qualifies for the youth price. A pass can also
      cover your British train to the terminal. If the totals end up close, I would take the passes,
      because a missed connection then costs you a new reservation instead of four new tickets. The
      catch is that seats for pass holders to Paris are limited and go early at Easter, so confirm
      that they're available on your dates before you buy anything.
  - role: user
    content: >-
      Passes, then, subject to that. How long do we need to change in Paris? The booking site is
      offering me 48 minutes between two different stations, which feels like a dare.
  - role: assistant
    content: >-
      Decline the dare. It's only two stops on the suburban line from Gare du Nord to Gare de Lyon,
      but with tickets to buy, escalators and children, I'd allow two hours. If everything runs on
      time you can have lunch. Keep your bags closed and in front of you on that stretch, and agree
      beforehand that nobody boards until all four of you are at the same door.
  - role: user
    content: >-
      Two hours and a croque monsieur. We'd reach Turin that evening, and I've found somewhere near
      the station with a family room. Our guesthouse in Turin is the Locanda Merlotti. I thought we
      might stay two nights so that the children remember what walking is.
    facts: [{id: F2, text: "Our guesthouse in Turin is the Locanda Merlotti."}]
  - role: assistant
    content: >-
      Good idea, and Turin suits both ages. There's a superb Egyptian museum, a cinema museum with a
      glass lift that rises through the middle of the dome, and a serious local commitment to
      chocolate. Book the museums ahead for the holidays. Do check which station your guesthouse is
      near, because the city has two main ones and the trains from France use Porta Susa.
  - role: user
    content: >-
      It's the right one, by pure luck. Now tell me about the sleeper, truthfully. My wife Bea is
      picturing the Orient Express and I feel I should manage that.
  - role: assistant
    content: >-
      Think of a clean, elderly youth hostel that moves. You can book a four-berth couchette
      compartment for yourselves, or two adjoining sleeper cabins with washbasins. Toilets are down
      the corridor. There's no restaurant car, so bring dinner, plenty of water and a better
      breakfast than the one provided. It's often late. On the other hand, you wake up beside the
      sea with a volcano on the way, which the Orient Express can't offer.
  - role: user
    content: >-
      We'd have about five hours in Rome before it leaves. Is it mad to try to see something? It
      seems a shame to spend them in a station eating crisps.
  - role: assistant
    content: >-
      Not mad, provided you choose one thing. Leave the bags at the station's luggage office,
      checking when it closes, and go two stops on the metro to look at the Colosseum from outside.
      Have a pizza nearby, buy your supplies for the night, and be back with an hour to spare.
  - role: user
    content: >-
      I'll lead with the volcano. And the boat bit, can we get out? Otis will combust if he has to
      stay in the compartment. He's made a book to record it all in. Otis has titled his travel
      journal The Iron Noodle. I asked why and he said I wouldn't understand.
    facts: [{id: F3, text: "Otis has titled his travel journal The Iron Noodle."}]
  - role: assistant
    content: >-
      He may be right. Yes, once the carriages are secured you can normally climb down and go up on
      deck for the crossing, which takes about half an hour. Note which staircase you used, as the
      train is split across parallel tracks, and take your valuables. Look carefully at the
      timetable, because some sleepers cross before dawn. If there's a choice, take the later one so
      he can see it.
  - role: user
    content: >-
      Crucial, thank you. On the island we thought four nights in Syracuse and three in Palermo. No
      car. The flat in Syracuse is on the old island bit, and has a roof terrace and a washing
      machine, and I'm more excited about the second. Our host in Syracuse is Concetta Baldassare.
      She's already sent me nine voice notes.
    facts: [{id: F4, text: "Our host in Syracuse is Concetta Baldassare."}]
  - role: assistant
    content: >-
      She'll be your best source for what's open. That split works without a car. Syracuse has a
      Greek theatre, a cave with a famous echo, a morning market and a puppet theatre, and Noto is a
      short trip away. The sea will be cold, though that rarely stops anyone aged eight. For getting
      across to Palermo, the coach is usually quicker than the train, if the family constitution
      permits it.
  - role: user
    content: >-
      We'll call it a rail replacement, he's British, he'll understand. What about Easter itself?
      Will everything be shut?
  - role: assistant
    content: >-
      Transport is thin on the Sunday and Monday, and many shops close, so don't plan to move on
      either day. Buy food on Saturday and reserve Sunday lunch well ahead. On Monday the whole
      island goes for a picnic, and you should too. Good Friday brings slow processions with brass
      bands, which are extraordinary, although the hooded figures in some towns can frighten younger
      children. The pastry shops will be full of marzipan lambs.
  - role: user
    content: >-
      Now the hard problem. Nell, the thirteen-year-old. She says the trip is "fine". She draws all
      the time, likes anything morbid, and would rather die than be seen enjoying something. I'd
      love there to be one day that's hers.
  - role: assistant
    content: >-
      Palermo may have been built for her. The Capuchin catacombs hold many hundreds of clothed
      mummies, including children, so look at pictures first and perhaps take her without her
      brother. The regional gallery has an enormous fresco of Death on a skeletal horse, and there
      are old prison cells covered in drawings by captives of the Inquisition. Give her a guidebook
      and a budget, let her plan the day, and on no account say that you knew she'd like it.
  - role: user
    content: >-
      I mentioned the mummies through her door and it opened slightly. She has even made a request,
      the first in months. Nell wants to visit an art shop called Bottega Zafferana. Apparently
      someone she follows buys handmade sketchbooks there.
    facts: [{id: F5, text: "Nell wants to visit an art shop called Bottega Zafferana."}]
  - id: checkpoint
    role: assistant
    content: >-
      Then that's a fixed point of the itinerary. Have her check the opening hours herself, since
      small shops often close for a long lunch and on Monday mornings. She might also be put in
      charge of something real on the journey, like finding the platform at each station. Teenagers
      often travel better with a job and a pair of headphones than with encouragement.
  - role: user
    content: >-
      Can we fit in Etna? I did promise a volcano, and I don't think seeing it through a window will
      be accepted.
  - role: assistant
    content: >-
      Yes, as a long day from Syracuse, most easily with a guide who collects you. At Easter there
      may be snow high up, and the summit trips are expensive and not meant for young children. A
      half day on the lower slopes, with old craters and a lava cave, is more fun anyway. Access
      changes with the volcano's activity, so choose a licensed guide with free cancellation, and
      ask whether they lend boots and jackets.
  - role: user
    content: >-
      Lending would help, because luggage is my other worry. Bea packs for every eventuality,
      including some that would require a change of government. We have one enormous wheeled case
      known as the Wardrobe.
  - role: assistant
    content: >-
      The Wardrobe should stay at home. You'll be lifting everything up steep carriage steps, and in
      a couchette it would need its own berth. Take one bag each that its owner can carry up a
      flight of stairs, with five days of clothes, and rely on that washing machine. Pack a single
      small bag with everyone's night things for the sleeper and the ship, so that nobody has to
      unpack in a space the size of a lift.
  - role: user
    content: >-
      I'll let you tell her. How do we survive the long days? Paris to Turin is nearly six hours,
      and I don't want to just hand over the tablets at Gare de Lyon, though I will.
  - role: assistant
    content: >-
      Hand them over for the flat part with a clear conscience, and reclaim them when the mountains
      begin. Download everything beforehand, since the wifi won't survive the tunnels. Reserve four
      seats around a table, bring a pack of cards, and treat the picnic as an event that takes an
      hour. Otis could log every station and tunnel, and ask each conductor to sign his book. Most
      will be delighted.
  - role: user
    content: >-
      He'll be unbearable, it's perfect. What happens when something goes wrong? I gather Italy has
      the occasional strike.
  - role: assistant
    content: >-
      Strikes there are announced in advance, certain long-distance trains are guaranteed to run,
      and they're normally barred in the days around Easter. France is less predictable. Check both
      a week before, and keep your hotel bookings cancellable. If you miss a connection, get the
      delay confirmed by staff and ask to be put on the next train. Never plan on the last service
      of the day, and get home with a day to spare before school. Check the passports now, too, as
      children's last only five years.
  - role: user
    content: >-
      Just looked, and Nell's runs out in May, so you've earned your keep. For the way home I've
      gone for Genoa, with a cabin that has a window. Our ferry from Palermo is a ship named Aurora
      Tirrena. It's about twenty hours. Does anyone get seasick on those?
    facts: [{id: F6, text: "Our ferry from Palermo is a ship named Aurora Tirrena."}]
  - role: assistant
    content: >-
      They're large and usually steady, but spring can be rough, so ask a pharmacist about something
      suitable for the children and take it before sailing. Fresh air and the horizon help, and
      screens don't. Foot passengers have to check in well ahead. Stock up at a market first, and
      spend the following night in Genoa or Milan instead of booking an onward train, since ships
      can be hours late. And send off that passport this week.
  - role: user
    content: >-
      Tonight. Bea has just asked, reasonably, whether after all this it's actually any greener than
      flying, given the dirty great ship.
  - role: assistant
    content: >-
      She has a point. The electric trains are far cleaner than a flight, but a long ferry crossing
      with a cabin gives back a fair part of the saving, and estimates vary widely with how the
      ship's fuel is divided between freight and passengers. The shorter crossing to Naples would do
      better, and the train both ways better still. If that's the main purpose, it's worth comparing
      them in a calculator before you pay.
  - role: user
    content: >-
      Hm. We'll have a family summit on it. Otis will vote for whichever has more vehicles.
  - role: assistant
    content: >-
      Then he may be won over by Naples, which adds a fast train, a metro and several funiculars.
      Whichever you choose, book in order of scarcity: the seats to Paris and home again, then the
      sleeper, then the cabin. The Italian daytime trains can wait. Print the whole plan on one
      sheet as well, so that it doesn't depend on a phone with a flat battery.
  probes:
  - {question: "How much would the separate train tickets cost?", gold: ["1,386 pounds", "1,386"], facts: [F1], category: amount}
  - {question: "At which guesthouse will the family stay in Turin?", gold: ["Locanda Merlotti", "Merlotti"], facts: [F2], category: place}
  - {question: "What title has Otis given his travel journal?", gold: ["The Iron Noodle", "Iron Noodle"], facts: [F3], category: name, after: checkpoint}
  - {question: "Who is the family's host in Syracuse?", gold: ["Concetta Baldassare", "Concetta", "Baldassare"], facts: [F4], category: name}
  - {question: "Which art shop does Nell want to visit?", gold: ["Bottega Zafferana", "Zafferana"], facts: [F5], category: place, after: checkpoint}
  - {question: "What is the name of the ship that the family takes from Palermo?", gold: ["Aurora Tirrena"], facts: [F6], category: name}
