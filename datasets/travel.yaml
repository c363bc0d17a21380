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
